// Which tests a run of syncbench consists of.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "analysis/base/named_enum.h"
#include "analysis/base/result.h"
#include "analysis/base/units.h"

namespace wbt::syncbench {

WBT_NAMED_ENUM(Method, open_datasync, fdatasync, fsync, open_sync, rwf_dsync, io_uring_fdatasync,
               io_uring_fsync, sync_file_range, write_fsync_close, write_close_fsync, write)

WBT_NAMED_ENUM(FileState, prefilled, fallocated, appended)

// Whether each write is durable by itself, with no call after it.
bool syncs_each_write(Method method);

// Whether the kernel promises that the data is durable afterwards.
bool promises_durability(Method method);

// "8kB", "512B": a size as pg_test_fsync spells it.
std::string short_size(std::uint64_t bytes);

// One operation is `writes_per_op` writes and whatever the method does to sync them.
struct Test {
    Method method = Method::fdatasync;
    std::uint32_t writes_per_op = 1;
    std::uint64_t write_bytes = 8 * kib;
    bool direct = false;
    FileState file_state = FileState::prefilled;
    std::uint32_t committers = 1;
    std::uint32_t random_files = 0;  // when not 0, each write goes to a random place in one of so many files

    std::uint64_t op_bytes() const { return writes_per_op * write_bytes; }
    // The syncs that one operation cannot do without.
    std::uint32_t syncs_per_op() const { return syncs_each_write(method) ? writes_per_op : 1; }
    // "fdatasync 1x8kB buffered", with whatever else sets it apart.
    std::string id() const;
    bool operator==(const Test&) const = default;
};

struct Section {
    std::string group;
    std::string title;
    std::vector<std::size_t> tests;  // indexes into Plan::tests
};

struct Plan {
    std::vector<Test> tests;  // each once, however many sections show it
    std::vector<Section> sections;
};

struct PlanOptions {
    std::vector<std::string> groups{"methods"};
    bool only_pg_test_fsync = false;  // leave out the rows that pg_test_fsync lacks
    std::uint64_t block_bytes = 8 * kib;
    std::optional<std::uint32_t> committers;
    std::uint32_t sync_every = 100;
    std::uint32_t files = 16;
};

const std::vector<std::string>& all_groups();
const std::vector<std::string>& pg_test_fsync_groups();

Result<Plan> make_plan(const PlanOptions& options);

}  // namespace wbt::syncbench
