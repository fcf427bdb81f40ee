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
// Every data file stays open, under the usual limit of 1024 descriptors.
constexpr std::uint64_t max_data_files = 512;
constexpr std::uint64_t largest_listed_file = 32 * gib;
constexpr std::uint64_t largest_direct_call = 16 * mib;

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

enum class Pacing { none, postgres, rocksdb, rocksdb_strict, bounded, adaptive, dontcache };
constexpr std::array<std::string_view, 7> pacing_names{"none",    "postgres", "rocksdb",  "rocksdb-strict",
                                                       "bounded", "adaptive", "dontcache"};

enum class WriterMethod { dirty, fsync, fdatasync, range, paced, direct, read, log };
constexpr std::array<std::string_view, 8> writer_method_names{"dirty", "fsync",  "fdatasync", "range",
                                                              "paced", "direct", "read",      "log"};

// When a writer keeps transactions from beginning.
enum class Blocking { never, in_steps, throughout };

enum class DataSync { automatic, fsync, fdatasync };
constexpr std::array<std::string_view, 3> data_sync_names{"auto", "fsync", "fdatasync"};

enum class SyncCall { fsync, fdatasync };

struct ClientOptions {
    int count = 16;
    double rate = 200;         // transactions a second in all; 0 is flat out
    Micros think_time = 0;     // between two of a client's transactions, without a rate
    Micros latency_limit = 0;  // 0 is none
    int pages = 24;            // that one transaction dirties
    Access access = Access::random;
    double skew = 0;  // Zipf's exponent
    std::uint64_t backend_flush_after = 0;
};

// What is written to one file: runs of adjacent pages, with one page between them.
struct FileShape {
    std::uint64_t bytes = 0;
    std::uint64_t run = 0;  // the mean; 0 is one run of them all

    std::uint64_t pages() const { return (bytes + data_page_size - 1) / data_page_size; }
    // Of the nth page that is written.
    std::uint64_t position(std::uint64_t page) const {
        return page + (run == 0 ? 0 : page * data_page_size / run);
    }
    std::uint64_t file_size() const { return bytes == 0 ? 0 : (position(pages() - 1) + 1) * data_page_size; }
    bool operator==(const FileShape&) const = default;
};

struct DataOptions {
    std::uint64_t size = 128 * mib;
    std::uint64_t file_size = gib;
    std::uint64_t shared_buffers = 0;  // 0 holds all of the data
    DataLayout layout = DataLayout::in_place;
    // What every checkpoint writes. It takes the place of the three sizes, and the clients dirty no page.
    std::vector<FileShape> listed;
    std::uint64_t left_dirty = 0;  // of those bytes, written beforehand and left for the final sync

    std::uint64_t pages() const { return listed.empty() ? size / data_page_size : 0; }
    std::uint64_t files() const {
        return listed.empty() ? (size + file_size - 1) / file_size : listed.size();
    }
    std::uint64_t size_of_file(std::uint64_t number) const;
    std::uint64_t listed_bytes() const;
    // Pages are numbered as if every file were this large.
    std::uint64_t stride() const { return listed.empty() ? file_size : 2 * largest_listed_file; }
    bool evicts() const { return listed.empty() && shared_buffers != 0 && shared_buffers < size; }
};

// Other work on the disk. It goes in equal steps, each ended as `method` says.
struct WriterOptions {
    WriterMethod method = WriterMethod::fsync;
    std::uint64_t size = 0;
    Micros at = 0, over = 0;
    std::uint64_t steps = 1;
    std::uint64_t run = 0;  // as in FileShape, and 0 appends; for direct and read, the size of one call
    Blocking blocking = Blocking::never;

    bool is_direct() const { return method == WriterMethod::direct || method == WriterMethod::read; }
    bool is_of_clients() const { return blocking != Blocking::never || method == WriterMethod::log; }
    bool needs_filled_file() const;
    // Steps that overwrite all use the same pages, unless those are left dirty.
    FileShape file() const;
    FileShape step() const { return {(size + steps - 1) / steps, is_direct() ? 0 : run}; }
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
    Micros head_start = 0;  // its schedule began this long before it
    Micros nap = 100 * millisecond;
    bool sort = true;
    Pacing pacing = Pacing::postgres;
    std::uint64_t flush_after = 256 * kib;
    std::uint64_t bytes_per_sync = mib;
    std::uint64_t window = 128 * kib;
    Micros target_latency = 20 * millisecond;
    std::optional<unsigned> forced_flags;
    DataSync data_sync = DataSync::automatic;
    bool yields = true;  // a window lets open commits go first
    std::optional<Micros> first_after;
    std::uint64_t count = 0;  // 0 is no limit

    // For tune and syncbench, which need checkpoints of a known size whatever the clients do.
    double least_dirty_share = 0;

    SyncCall final_sync() const;
    bool windowed() const { return pacing == Pacing::bounded || pacing == Pacing::adaptive; }
    bool by_offset() const { return pacing == Pacing::rocksdb || pacing == Pacing::rocksdb_strict; }
};

struct Timing {
    Micros duration = 20 * second;
    Micros warm_up = 0;
    bool finishes = false;  // it goes on until the counted checkpoints and the writers are done
};

struct LoadOptions {
    std::uint64_t seed = 1;
    DirectIo direct_io = DirectIo::off;
    ClientOptions clients;
    DataOptions data;
    WalOptions wal;
    CheckpointOptions checkpoint;
    std::vector<WriterOptions> writers;
    Timing timing;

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

// "96MB,3x20MB/16kB", or "none".
Result<std::vector<FileShape>> parse_files(std::string_view text);
std::string spell_files(const std::vector<FileShape>& files);

// "fsync,size=40MB,at=2s;read,size=1GB,over=10s,steps=100", or "none".
Result<std::vector<WriterOptions>> parse_writers(std::string_view text);
std::string spell_writers(const std::vector<WriterOptions>& writers);

}  // namespace wbt::load
