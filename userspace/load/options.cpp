#include "userspace/load/options.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>

namespace wbt::load {
namespace {

constexpr std::uint64_t max_segments = 65536;

Result<void> check_pages(std::string_view option, std::uint64_t bytes, std::uint64_t least,
                         std::uint64_t most) {
    if (bytes >= least && bytes <= most && bytes % data_page_size == 0) return {};
    return fail_usage(fmt::format("{} is {}, and must be a multiple of 8 KiB from {} to {}", option,
                                  format_bytes(bytes), format_bytes(least), format_bytes(most)),
                      "give the size with its unit, like 256kB or 16MB");
}

Result<void> check_data(const LoadOptions& options) {
    const DataOptions& data = options.data;
    WBT_CHECK(check_pages("--data-size", data.size,
                          options.checkpoint.interval == 0 && options.clients.pages == 0 ? 0 : data_page_size,
                          1024 * gib));
    WBT_CHECK(check_pages("--file-size", data.file_size, data_page_size, 1024 * gib));
    WBT_CHECK(check_pages("--shared-buffers", data.shared_buffers, 0, 1024 * gib));
    WBT_CHECK(check_pages("--backend-flush-after", options.clients.backend_flush_after, 0, gib));
    if (data.files() > max_data_files) {
        return fail_usage(
            fmt::format("the data would take {} files, and the limit is {}", data.files(), max_data_files),
            "a larger --file-size");
    }
    if (data.left_dirty > data.listed_bytes() ||
        (data.left_dirty > 0 && data.layout != DataLayout::in_place)) {
        return fail_usage("--left-dirty must be part of what --checkpoint-files writes in place",
                          "--left-dirty 0");
    }
    if (data.evicts() && data.layout == DataLayout::new_files) {
        return fail_usage("clients cannot evict pages under --data-layout new-files",
                          "leave out --shared-buffers, or use --data-layout in-place");
    }
    if (options.clients.backend_flush_after != 0 && !data.evicts()) {
        return fail_usage("--backend-flush-after has no effect, because clients never evict a page",
                          "a --shared-buffers that is smaller than --data-size");
    }
    if (options.clients.skew != 0 && options.clients.access == Access::sequential) {
        return fail_usage("--skew has no effect on sequential access", "--access random");
    }
    return {};
}

Result<void> check_wal(const LoadOptions& options) {
    const WalOptions& wal = options.wal;
    WBT_CHECK(check_pages("--wal-buffers", wal.buffers, 32 * kib, 2 * gib));
    WBT_CHECK(check_pages("--wal-segment-size", wal.segment_size, 64 * kib, gib));
    if (wal.record_size == 0 || wal.record_size > gib) {
        return fail_usage("--wal-record-size must be from 1 B to 1 GiB");
    }
    if (wal.segments() < 2 || wal.segments() > max_segments) {
        return fail_usage(
            fmt::format("--max-wal-size ({}) must hold from 2 to {} segments of {}",
                        format_bytes(wal.max_size), max_segments, format_bytes(wal.segment_size)),
            "another --max-wal-size or --wal-segment-size");
    }
    if (!std::has_single_bit(wal.block_size) || wal.block_size > data_page_size) {
        return fail_usage("--wal-block-size must be a power of two from 1 B to 8 KiB");
    }
    if (options.direct_wal() && wal.block_size < 4 * kib) {
        return fail_usage("direct I/O needs the log written in whole blocks", "--wal-block-size 4kB");
    }
    return {};
}

Result<void> check_checkpoint(const LoadOptions& options) {
    const CheckpointOptions& checkpoint = options.checkpoint;
    WBT_CHECK(check_pages("--flush-after", checkpoint.flush_after, 0, gib));
    WBT_CHECK(check_pages("--window", checkpoint.window, data_page_size, 1024 * gib));
    if (checkpoint.interval != 0 && checkpoint.interval < 10 * millisecond) {
        return fail_usage("--checkpoint-interval must be at least 10ms, or 0 for no checkpoints");
    }
    if (checkpoint.nap < millisecond) return fail_usage("--nap must be at least 1ms");
    if (checkpoint.target_latency == 0) return fail_usage("--target-latency must be above 0");
    if (checkpoint.forced_flags && checkpoint.pacing == Pacing::none &&
        options.clients.backend_flush_after == 0) {
        return fail_usage("--sync-flags has no effect, because --pacing none never calls sync_file_range",
                          "--pacing postgres");
    }
    if (checkpoint.pacing == Pacing::dontcache && options.direct_data()) {
        return fail_usage("--pacing dontcache is for buffered writes", "--direct-io off");
    }
    if (checkpoint.by_offset() && !checkpoint.sort && options.data.layout == DataLayout::in_place) {
        return fail_usage("RocksDB's pacing needs each file written in order", "--sort on");
    }
    return {};
}

}  // namespace

std::uint64_t DataOptions::size_of_file(std::uint64_t number) const {
    if (listed.empty()) return std::min(file_size, size - number * file_size);
    return layout == DataLayout::in_place ? listed[number].file_size()
                                          : listed[number].pages() * data_page_size;
}

std::uint64_t DataOptions::listed_bytes() const {
    std::uint64_t bytes = 0;
    for (const FileShape& file : listed) bytes += file.bytes;
    return bytes;
}

bool WriterOptions::needs_filled_file() const {
    return method != WriterMethod::log && (is_direct() || run != 0);
}

FileShape WriterOptions::file() const {
    if (method == WriterMethod::log) return {};
    // A disk's own cache must not serve the reads.
    if (is_direct()) return {std::min(step().pages() * steps * data_page_size, gib)};
    return run != 0 && method != WriterMethod::dirty
               ? step()
               : FileShape{step().pages() * steps * data_page_size, run};
}

SyncCall CheckpointOptions::final_sync() const {
    const bool data_only =
        data_sync == DataSync::automatic ? windowed() || by_offset() : data_sync == DataSync::fdatasync;
    return data_only ? SyncCall::fdatasync : SyncCall::fsync;
}

// As PostgreSQL's CalculateCheckpointSegments: the log must also hold what is written meanwhile.
std::uint64_t LoadOptions::wal_budget() const {
    // Listed files are as large whatever is logged, and so come by the clock.
    if (!data.listed.empty()) return INT64_MAX;
    const double segments = static_cast<double>(wal.segments()) / (1 + checkpoint.completion_target);
    return std::max<std::uint64_t>(static_cast<std::uint64_t>(segments), 1) * wal.segment_size;
}

std::uint64_t LoadOptions::disk_bytes() const {
    std::uint64_t bytes = clients.count > 0 ? wal.segments() * wal.segment_size : 0;
    for (const WriterOptions& writer : writers) bytes += writer.file().file_size();
    // New files are preallocated, and replace the previous checkpoint's only once they are complete.
    const std::uint64_t sets = checkpoint.count == 1 ? 1 : 2;
    for (std::uint64_t number = 0; number < data.files(); ++number) {
        bytes += data.layout == DataLayout::in_place
                     ? data.size_of_file(number)
                     : sets * data.size_of_file(data.listed.empty() ? 0 : number);
    }
    return bytes;
}

Result<void> validate(const LoadOptions& options) {
    if (options.timing.duration < 10 * millisecond) {
        return fail_usage("--duration must be at least 10ms", "--duration 20s");
    }
    WBT_CHECK(check_data(options));
    WBT_CHECK(check_wal(options));
    return check_checkpoint(options);
}

}  // namespace wbt::load
