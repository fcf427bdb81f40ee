// What the load driver does. docs/driver.md describes each field under its option's name.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

#include <string>
#include <vector>
#include "analysis/base/result.h"
#include "analysis/base/units.h"

namespace wbt::load {

constexpr std::uint64_t data_page_size = 8 * kib;
constexpr int max_clients = 1024;

// Each list of names is in the order of its enumeration.
enum class Access { random, sequential };
constexpr std::array<std::string_view, 2> access_names{"random", "sequential"};

enum class DataLayout { in_place, new_files };
constexpr std::array<std::string_view, 2> data_layout_names{"in-place", "new-files"};

enum class DirectIo { off, wal, data, all };
constexpr std::array<std::string_view, 4> direct_io_names{"off", "wal", "data", "all"};

enum class WalSyncMethod { fdatasync, fsync, open_datasync, open_sync, none };
constexpr std::array<std::string_view, 5> wal_sync_method_names{"fdatasync", "fsync", "open_datasync",
                                                                "open_sync", "none"};

enum class SegmentSupply { recycled, zeroed, fallocated, appended };
constexpr std::array<std::string_view, 4> segment_supply_names{"recycled", "zeroed", "fallocated",
                                                               "appended"};

enum class Pacing { none, postgres, rocksdb, rocksdb_strict, bounded, adaptive };
constexpr std::array<std::string_view, 6> pacing_names{"none",           "postgres", "rocksdb",
                                                       "rocksdb-strict", "bounded",  "adaptive"};

enum class DataSync { automatic, fsync, fdatasync };
constexpr std::array<std::string_view, 3> data_sync_names{"auto", "fsync", "fdatasync"};

enum class SyncCall { fsync, fdatasync };

struct ClientOptions {
    int count = 16;
    double rate = 200;         // transactions a second in all; 0 is flat out
    Micros latency_limit = 0;  // 0 is none
    int pages = 24;            // that one transaction dirties
    Access access = Access::random;
    double skew = 0;  // Zipf's exponent
    std::uint64_t backend_flush_after = 0;
};

struct DataOptions {
    std::uint64_t size = 128 * mib;
    std::uint64_t file_size = gib;
    std::uint64_t shared_buffers = 0;  // 0 holds all of the data
    DataLayout layout = DataLayout::in_place;

    std::uint64_t pages() const { return size / data_page_size; }
    std::uint64_t files() const { return (size + file_size - 1) / file_size; }
    bool evicts() const { return shared_buffers != 0 && shared_buffers < size; }
};

struct WalOptions {
    std::uint64_t record_size = kib;  // of one transaction, without page images
    WalSyncMethod sync_method = WalSyncMethod::fdatasync;
    std::uint64_t buffers = 4 * mib;
    std::uint64_t block_size = 8 * kib;
    std::uint64_t segment_size = 16 * mib;
    std::uint64_t max_size = 64 * mib;
    SegmentSupply supply = SegmentSupply::recycled;
    bool synchronous_commit = true;
    bool full_page_writes = false;

    std::uint64_t segments() const { return max_size / segment_size; }
};

struct CheckpointOptions {
    Micros interval = 5 * second;  // 0 is no checkpoints at all
    double completion_target = 0.6;
    Micros nap = 100 * millisecond;
    bool sort = true;
    Pacing pacing = Pacing::postgres;
    std::uint64_t flush_after = 256 * kib;
    std::uint64_t bytes_per_sync = mib;
    std::uint64_t window = 128 * kib;
    Micros target_latency = 20 * millisecond;
    std::optional<unsigned> forced_flags;
    DataSync data_sync = DataSync::automatic;

    // For tune and syncbench, which need checkpoints of a known size whatever the clients do.
    double least_dirty_share = 0;
    std::optional<Micros> first_after;
    bool only_one = false;

    SyncCall final_sync() const;
    bool windowed() const { return pacing == Pacing::bounded || pacing == Pacing::adaptive; }
    bool by_offset() const { return pacing == Pacing::rocksdb || pacing == Pacing::rocksdb_strict; }
};

struct LoadOptions {
    std::uint64_t seed = 1;
    DirectIo direct_io = DirectIo::off;
    ClientOptions clients;
    DataOptions data;
    WalOptions wal;
    CheckpointOptions checkpoint;

    bool direct_wal() const { return direct_io == DirectIo::wal || direct_io == DirectIo::all; }
    bool direct_data() const { return direct_io == DirectIo::data || direct_io == DirectIo::all; }

    // The log volume after which a checkpoint starts early.
    std::uint64_t wal_budget() const;

    // The most that the files take at any time.
    std::uint64_t disk_bytes() const;
};

// Refuses values and combinations that cannot work, as wrong usage.
Result<void> validate(const LoadOptions& options);

struct Preset {
    std::string_view name;
    LoadOptions options;
};

// The first is "default".
std::vector<Preset> load_presets();

// Values as a user would type them, with nothing rounded: "256kB", which postgresql.conf accepts too.
std::string spell_size(std::uint64_t bytes);
std::string spell_duration(Micros time);

// "write", "WAIT_BEFORE|WRITE", "none", or the number. "auto" forces nothing.
Result<std::optional<unsigned>> parse_sync_flags(std::string_view text);
std::string spell_sync_flags(std::optional<unsigned> flags);

}  // namespace wbt::load
