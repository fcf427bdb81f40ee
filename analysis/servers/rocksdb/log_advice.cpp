// Advice from RocksDB's LOG alone, which lists the options at its start.
#include <fmt/core.h>

#include "analysis/base/scanner.h"
#include "analysis/servers/log_advice.h"
#include "analysis/servers/rocksdb/log.h"

namespace wbt::rocksdb {
namespace {

struct LoggedOption {
    const char* name;
    double standard;
};

constexpr LoggedOption memtable_count{"max_write_buffer_number", 2};
constexpr LoggedOption slowdown_trigger{"level0_slowdown_writes_trigger", 20};
constexpr LoggedOption stop_trigger{"level0_stop_writes_trigger", 36};

std::string four_times(const Report& report, const LoggedOption& option) {
    return fmt::format("{}={:.0f}", option.name,
                       4 * logged_figure(report, "rocksdb", option.name).value_or(option.standard));
}

std::string stall_evidence(const Report& report, const LogNotice& stalls, const LoggedOption& option) {
    const auto value = logged_figure(report, "rocksdb", option.name);
    return fmt::format("writes were held back for {} in all, and {} is {}", format_ms(stalls.total_ms),
                       option.name, value ? fmt::format("{:.0f}", *value) : "taken to be at its default");
}

}  // namespace

// Of several column families, the largest value is kept, so that no advice lowers one.
void note_options(std::string_view line, LogFigures& figures) {
    for (const LoggedOption& option : {memtable_count, slowdown_trigger, stop_trigger}) {
        Scanner scanner(line);
        if (!scanner.find(option.name)) continue;
        if (!scanner.take(":")) scanner.take("is set to");
        if (const auto value = scanner.number())
            figures[option.name] = std::max(figures[option.name], *value);
    }
}

std::vector<Advice> advise_from_log(const Report& report) {
    std::vector<Advice> advice;
    if (const LogNotice* stalls = notices_of(report, "rocksdb", "memtables")) {
        const std::string count = four_times(report, memtable_count);
        advice.push_back({"rocksdb.memtables", count, count,
                          "four times the memory for memtables; it takes in a burst, not a lasting load",
                          stall_evidence(report, *stalls, memtable_count), stalls->total_ms});
    }
    if (const LogNotice* stalls = notices_of(report, "rocksdb", "level0")) {
        const std::string slowdown = four_times(report, slowdown_trigger),
                          stop = four_times(report, stop_trigger);
        advice.push_back({"rocksdb.level0", slowdown + " and " + stop, slowdown + ";" + stop,
                          "reads look into more files; it takes in a burst, not a lasting load",
                          stall_evidence(report, *stalls, slowdown_trigger), stalls->total_ms});
    }
    return advice;
}

}  // namespace wbt::rocksdb
