#include <fmt/core.h>

#include "userspace/syncbench/results.h"

namespace wbt::syncbench {
namespace {

// Scripts find their way by these headings and labels, so they are pg_test_fsync's to the letter.
std::string heading(const std::string& group, const Test& first) {
    const std::string size = short_size(first.write_bytes);
    if (group == "methods") {
        return fmt::format(
            "Compare file sync methods using {}:\n"
            "(in wal_sync_method preference order, except fdatasync is Linux's default)\n",
            first.writes_per_op == 1 ? "one " + size + " write" : "two " + size + " writes");
    }
    if (group == "split") {
        return "Compare open_sync with different write sizes:\n"
               "(This is designed to compare the cost of writing 16kB in different write\nopen_sync "
               "sizes.)\n";
    }
    if (group == "descriptors") {
        return "Test if fsync on non-write file descriptor is honored:\n"
               "(If the times are similar, fsync() can sync data written on a different\ndescriptor.)\n";
    }
    return fmt::format("Non-sync'ed {} writes:\n", size);
}

std::string label(const std::string& group, const Test& test) {
    if (group == "split") {
        return fmt::format("{:2} * {:>4} open_sync write{}", test.writes_per_op, short_size(test.write_bytes),
                           test.writes_per_op == 1 ? "" : "s");
    }
    if (test.method == Method::write_fsync_close) return "write, fsync, close";
    if (test.method == Method::write_close_fsync) return "write, close, fsync";
    return std::string(name_of(test.method));
}

std::string line(std::string_view label, std::string_view result) {
    return fmt::format("        {:<30}{:>21}\n", label, result);
}

std::string result(const Row& row) {
    if (!row.measured()) return row.refusal.empty() ? "n/a" : "n/a*";
    const double rate = row.total().ops_per_s();
    return fmt::format("{:13.3f} ops/sec  {:6.0f} usecs/op", rate, 1e6 / rate);
}

}  // namespace

std::string render_pg_test_fsync(const Results& results) {
    std::string text = fmt::format(
        "{:g} second{} per test\nO_DIRECT supported on this platform for open_datasync and open_sync.\n",
        to_seconds(results.duration_per_test), results.duration_per_test == second ? "" : "s");
    for (const Section& section : results.plan.sections) {
        text += "\n" + heading(section.group, results.plan.tests[section.tests[0]]);
        std::string refusal;
        for (const std::size_t test : section.tests) {
            const Row& row = results.rows[0][test];
            text += line(label(section.group, row.test), result(row));
            if (row.test.method == Method::fsync) text += line("fsync_writethrough", "n/a");
            if (!row.refusal.empty()) refusal = row.refusal;
        }
        if (!refusal.empty()) text += "* " + refusal + "\n";
    }
    return text;
}

}  // namespace wbt::syncbench
