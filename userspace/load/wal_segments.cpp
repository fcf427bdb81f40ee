#include "userspace/load/wal.h"

#include <fcntl.h>

#include <algorithm>

namespace wbt::load {
namespace {

int open_flags_of(const LoadOptions& options) {
    const WalSyncMethod method = options.wal.sync_method;
    return (options.direct_wal() ? O_DIRECT : 0) | (method == WalSyncMethod::open_datasync ? O_DSYNC : 0) |
           (method == WalSyncMethod::open_sync ? O_SYNC : 0);
}

}  // namespace

WalSegments::WalSegments(const LoadOptions& options, const Workspace& workspace)
    : options_(options.wal),
      workspace_(workspace),
      open_flags_(open_flags_of(options)),
      payload_(std::min({options_.buffers, options_.segment_size, 16 * mib})) {}

// Whole blocks go out, so a partly filled one is written again by the next commit.
Result<void> WalSegments::write(std::uint64_t from, std::uint64_t to) {
    const std::uint64_t block = options_.block_size;
    const std::uint64_t size = options_.segment_size;
    const std::uint64_t end = (to + block - 1) / block * block;
    for (std::uint64_t position = from / block * block; position < end;) {
        if (position / size != number_) {
            WBT_CHECK(sync());
            WBT_CHECK(open_segment(position / size));
        }
        const std::uint64_t length = std::min(end - position, size - position % size);
        WBT_CHECK(file_.write(payload_, position % size, length));
        unsynced_ = true;
        position += length;
    }
    return {};
}

Result<void> WalSegments::sync() {
    if (!std::exchange(unsynced_, false)) return {};
    if (options_.sync_method == WalSyncMethod::fdatasync) return file_.sync(SyncCall::fdatasync);
    if (options_.sync_method == WalSyncMethod::fsync) return file_.sync(SyncCall::fsync);
    return {};
}

Result<void> WalSegments::open_segment(std::uint64_t number) {
    const bool recycled = options_.supply == SegmentSupply::recycled;
    if (!recycled) WBT_CHECK(create_segment(number));
    WBT_TRY(file,
            workspace_.open(FileKind::wal, recycled ? number % options_.segments() : number, open_flags_));
    file_ = std::move(file);
    number_ = number;
    return {};
}

// The commit that needs the segment pays for making it, and the others wait.
Result<void> WalSegments::create_segment(std::uint64_t number) {
    if (number >= options_.segments()) workspace_.remove(FileKind::wal, number - options_.segments());
    WBT_TRY(file, workspace_.open(FileKind::wal, number, O_CREAT));
    if (options_.supply == SegmentSupply::fallocated) WBT_CHECK(file.allocate(options_.segment_size, 0));
    if (options_.supply == SegmentSupply::zeroed) {
        for (std::uint64_t offset = 0; offset < options_.segment_size; offset += data_page_size) {
            WBT_CHECK(file.write(payload_, offset, data_page_size));
        }
    }
    if (options_.sync_method == WalSyncMethod::none) return {};
    WBT_CHECK(file.sync(SyncCall::fsync));
    return workspace_.sync_directory();
}

}  // namespace wbt::load
