#include "userspace/load/pacer.h"

#include <fcntl.h>

#include <algorithm>
#include <deque>
#include <vector>

#include "userspace/load/file.h"

namespace wbt::load {
namespace {

// Written ranges that have not been handed to the kernel yet.
class Batch {
  public:
    void add(const FileRange& range) {
        ranges_.push_back(range);
        bytes_ += range.length;
    }

    std::uint64_t bytes() const { return bytes_; }

    // Sorted, without duplicates, and joined only where they touch: a gap would flush other pages too.
    std::vector<FileRange> take_runs() {
        std::ranges::sort(ranges_, {},
                          [](const FileRange& range) { return std::pair(range.file, range.offset); });
        std::vector<FileRange> runs;
        for (const FileRange& range : ranges_) {
            if (runs.empty() || runs.back().file != range.file || runs.back().end() < range.offset) {
                runs.push_back(range);
            } else {
                runs.back().length = std::max(runs.back().end(), range.end()) - runs.back().offset;
            }
        }
        ranges_.clear();
        bytes_ = 0;
        return runs;
    }

  private:
    std::vector<FileRange> ranges_;
    std::uint64_t bytes_ = 0;
};

// PostgreSQL's ScheduleBufferTagForWriteback and IssuePendingWritebacks.
class PostgresPacer final : public Pacer {
  public:
    PostgresPacer(const CheckpointOptions& options, RangeSync sync)
        : sync_(std::move(sync)),
          flush_after_(options.flush_after),
          flags_(options.forced_flags.value_or(SYNC_FILE_RANGE_WRITE)) {}

    Result<void> after_write(const FileRange& range) override {
        if (flush_after_ == 0) return {};
        batch_.add(range);
        return batch_.bytes() >= flush_after_ ? finish() : Result<void>();
    }

    Result<void> finish() override {
        for (const FileRange& run : batch_.take_runs()) WBT_CHECK(sync_(run, flags_));
        return {};
    }

    std::uint64_t append_size() const override { return data_page_size; }

  private:
    RangeSync sync_;
    std::uint64_t flush_after_;
    unsigned flags_;
    Batch batch_;
};

// RocksDB's bytes_per_sync, in WritableFileWriter::Flush and PosixWritableFile::RangeSync.
class RocksDbPacer final : public Pacer {
  public:
    RocksDbPacer(const CheckpointOptions& options, RangeSync sync)
        : sync_(std::move(sync)),
          bytes_per_sync_(options.bytes_per_sync),
          strict_(options.pacing == Pacing::rocksdb_strict),
          flags_(options.forced_flags.value_or(SYNC_FILE_RANGE_WRITE |
                                               (strict_ ? SYNC_FILE_RANGE_WAIT_BEFORE : 0))) {}

    Result<void> after_write(const FileRange& range) override {
        // The newest pages may be written again, so RocksDB leaves them alone.
        constexpr std::uint64_t held_back = mib;
        constexpr std::uint64_t alignment = 4 * kib;
        if (range.file != synced_.file) synced_ = {.file = range.file};
        if (bytes_per_sync_ == 0 || range.end() <= held_back) return {};
        const std::uint64_t end = (range.end() - held_back) / alignment * alignment;
        if (end < synced_.length + bytes_per_sync_) return {};
        const std::uint64_t from = strict_ ? 0 : synced_.length;
        synced_.length = end;
        return sync_({range.file, from, end - from}, flags_);
    }

    Result<void> finish() override {
        synced_ = {};
        return {};
    }

  private:
    RangeSync sync_;
    std::uint64_t bytes_per_sync_;
    bool strict_;
    unsigned flags_;
    FileRange synced_;
};

// The kernel starts writeback after each write, and drops the pages once they are on the disk.
class DontCachePacer final : public Pacer {
  public:
    int write_flags() const override { return rwf_dontcache; }
};

// Keeps at most a window written and not yet on the disk. It submits half a window at a time, so
// that the disk has work while the next half is being written.
class BoundedPacer final : public Pacer {
  public:
    BoundedPacer(const CheckpointOptions& options, RangeSync sync)
        : sync_(std::move(sync)),
          window_(options.window),
          flags_(options.forced_flags.value_or(SYNC_FILE_RANGE_WRITE)) {}

    Result<void> before_write(std::uint64_t bytes) override {
        if (batch_.bytes() + bytes > window_) WBT_CHECK(submit());
        while (!in_flight_.empty() && in_flight_bytes_ + batch_.bytes() + bytes > window_) {
            WBT_CHECK(await_oldest());
        }
        return {};
    }

    Result<void> after_write(const FileRange& range) override {
        batch_.add(range);
        return batch_.bytes() >= half_window() ? submit() : Result<void>();
    }

    Result<void> finish() override {
        WBT_CHECK(submit());
        while (!in_flight_.empty()) WBT_CHECK(await_oldest());
        return {};
    }

    std::uint64_t append_size() const override { return std::min(half_window(), mib); }
    bool may_nap() const override { return batch_.bytes() == 0; }
    void set_window(std::uint64_t bytes) override { window_ = bytes; }

  private:
    std::uint64_t half_window() const {
        return std::max<std::uint64_t>(window_ / 2 / data_page_size, 1) * data_page_size;
    }

    Result<void> submit() {
        for (const FileRange& run : batch_.take_runs()) {
            WBT_CHECK(sync_(run, flags_));
            in_flight_.push_back(run);
            in_flight_bytes_ += run.length;
        }
        return {};
    }

    // WRITE alone may skip pages. Only all three flags promise that the range has reached the disk.
    Result<void> await_oldest() {
        const FileRange run = in_flight_.front();
        in_flight_.pop_front();
        in_flight_bytes_ -= run.length;
        return sync_(run, SYNC_FILE_RANGE_WAIT_BEFORE | SYNC_FILE_RANGE_WRITE | SYNC_FILE_RANGE_WAIT_AFTER);
    }

    RangeSync sync_;
    std::uint64_t window_;
    unsigned flags_;
    Batch batch_;
    std::deque<FileRange> in_flight_;
    std::uint64_t in_flight_bytes_ = 0;
};

}  // namespace

std::unique_ptr<Pacer> make_pacer(const CheckpointOptions& options, RangeSync sync) {
    if (options.windowed()) return std::make_unique<BoundedPacer>(options, std::move(sync));
    if (options.by_offset()) return std::make_unique<RocksDbPacer>(options, std::move(sync));
    if (options.pacing == Pacing::postgres) return std::make_unique<PostgresPacer>(options, std::move(sync));
    if (options.pacing == Pacing::dontcache) return std::make_unique<DontCachePacer>();
    return std::make_unique<Pacer>();
}

}  // namespace wbt::load
