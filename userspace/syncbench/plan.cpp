#include "userspace/syncbench/plan.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

namespace wbt::syncbench {
namespace {

constexpr std::array wal_sync_methods{Method::open_datasync, Method::fdatasync, Method::fsync,
                                      Method::open_sync};

class Planner {
  public:
    explicit Planner(const PlanOptions& options) : options_(options) {}

    Plan take() { return std::move(plan_); }

    void methods() {
        for (const std::uint32_t writes : {1, 2}) {
            begin("methods", fmt::format(fmt::runtime(writes == 1 ? "One {} write" : "Two {} writes"),
                                         short_size(options_.block_bytes)));
            for (const Method method : wal_sync_methods) add({method, writes, options_.block_bytes});
        }
    }

    void split() {
        begin("split", "16kB split into synchronous writes");
        for (const std::uint32_t writes : {1, 2, 4, 8, 16})
            add({Method::open_sync, writes, 16 * kib / writes});
    }

    void descriptors() {
        begin("descriptors", "fsync before close, and through another descriptor after it");
        for (const Method method : {Method::write_fsync_close, Method::write_close_fsync}) add(block(method));
    }

    void unsynced() {
        begin("unsynced", "Unsynced writes");
        add(block(Method::write));
    }

    void random() {
        begin("random", fmt::format("{} random writes across {} files, then a sync of each file",
                                    options_.sync_every, options_.files));
        for (const Method method : {Method::fdatasync, Method::fsync}) {
            add({.method = method,
                 .writes_per_op = options_.sync_every,
                 .write_bytes = options_.block_bytes,
                 .random_files = options_.files});
        }
    }

    void sweep() {
        begin("sweep", "1 to 64 blocks in one write");
        for (std::uint64_t blocks = 1; blocks <= 64; blocks *= 2) {
            for (const Method method : {Method::open_datasync, Method::fdatasync}) {
                add({method, 1, blocks * options_.block_bytes});
            }
        }
    }

    void allocation() {
        for (const FileState state : {FileState::prefilled, FileState::fallocated, FileState::appended}) {
            begin("allocation", fmt::format("A file that is {}", name_of(state)));
            for (const Method method : wal_sync_methods) {
                add({.method = method, .write_bytes = options_.block_bytes, .file_state = state});
            }
        }
    }

    void interfaces() {
        begin("interfaces", "Other kernel interfaces");
        for (const Method method : {Method::rwf_dsync, Method::io_uring_fdatasync, Method::io_uring_fsync,
                                    Method::sync_file_range}) {
            add(block(method));
        }
    }

    void committers() {
        for (const std::uint32_t count :
             options_.committers ? std::vector{*options_.committers} : std::vector<std::uint32_t>{4, 16}) {
            begin("committers", fmt::format("{} concurrent committers", count));
            for (const Method method : wal_sync_methods) {
                add({.method = method, .write_bytes = options_.block_bytes, .committers = count});
            }
        }
    }

  private:
    Test block(Method method) const { return {method, 1, options_.block_bytes}; }

    void begin(std::string group, std::string title) {
        plan_.sections.push_back({std::move(group), std::move(title)});
    }

    void add(Test test) {
        test.committers = options_.committers.value_or(test.committers);
        for (const bool direct : {false, true}) {
            // pg_test_fsync uses O_DIRECT with the synchronous opens, and only with them.
            if (options_.only_pg_test_fsync && direct != syncs_each_write(test.method)) continue;
            test.direct = direct;
            const auto known = std::ranges::find(plan_.tests, test);
            plan_.sections.back().tests.push_back(known - plan_.tests.begin());
            if (known == plan_.tests.end()) plan_.tests.push_back(test);
        }
    }

    const PlanOptions& options_;
    Plan plan_;
};

struct Group {
    const char* name;
    void (Planner::*plan)();
};

constexpr std::array groups{
    Group{"methods", &Planner::methods},         Group{"split", &Planner::split},
    Group{"descriptors", &Planner::descriptors}, Group{"unsynced", &Planner::unsynced},
    Group{"random", &Planner::random},           Group{"sweep", &Planner::sweep},
    Group{"allocation", &Planner::allocation},   Group{"interfaces", &Planner::interfaces},
    Group{"committers", &Planner::committers},
};

bool contains(const std::vector<std::string>& names, std::string_view name) {
    return std::ranges::find(names, name) != names.end();
}

}  // namespace

bool syncs_each_write(Method method) {
    return method == Method::open_datasync || method == Method::open_sync || method == Method::rwf_dsync;
}

bool promises_durability(Method method) {
    return method != Method::sync_file_range && method != Method::write;
}

std::string short_size(std::uint64_t bytes) {
    return bytes % kib == 0 ? fmt::format("{}kB", bytes / kib) : fmt::format("{}B", bytes);
}

std::string Test::id() const {
    std::string text = fmt::format("{} {}x{} {}", name_of(method), writes_per_op, short_size(write_bytes),
                                   direct ? "direct" : "buffered");
    if (file_state != FileState::prefilled) text += fmt::format(" {}", name_of(file_state));
    if (random_files != 0) text += fmt::format(" random in {} files", random_files);
    if (committers != 1) text += fmt::format(" by {} committers", committers);
    return text;
}

const std::vector<std::string>& all_groups() {
    static const std::vector<std::string> names = [] {
        std::vector<std::string> list;
        for (const Group& group : groups) list.emplace_back(group.name);
        return list;
    }();
    return names;
}

const std::vector<std::string>& pg_test_fsync_groups() {
    static const std::vector<std::string> names{"methods", "split", "descriptors", "unsynced"};
    return names;
}

Result<Plan> make_plan(const PlanOptions& options) {
    if (options.block_bytes < 512 || options.block_bytes > 128 * kib || options.block_bytes % 512 != 0) {
        return fail_usage("--block-size must be a multiple of 512 bytes, up to 128kB");
    }
    for (const std::string& name : options.groups) {
        if (!contains(all_groups(), name)) {
            return fail_usage(fmt::format("there is no group '{}'", name),
                              fmt::format("one of {}", fmt::join(all_groups(), ", ")));
        }
        if (options.only_pg_test_fsync && !contains(pg_test_fsync_groups(), name)) {
            return fail_usage(fmt::format("pg_test_fsync's layout has no place for the group '{}'", name),
                              "--format text");
        }
    }
    Planner planner(options);
    for (const Group& group : groups) {
        if (contains(options.groups, group.name)) (planner.*group.plan)();
    }
    return planner.take();
}

}  // namespace wbt::syncbench
