// The policies that decide when written data is sent on to the disk. They do no I/O themselves.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>

#include "userspace/load/options.h"

namespace wbt::load {

struct FileRange {
    std::uint64_t file = 0;
    std::uint64_t offset = 0;
    std::uint64_t length = 0;

    std::uint64_t end() const { return offset + length; }
};

// Where a page lies in the data files.
inline FileRange range_of_page(const DataOptions& data, std::uint64_t page) {
    const std::uint64_t position = page * data_page_size;
    return {position / data.stride(), position % data.stride(), data_page_size};
}

// Calls sync_file_range.
using RangeSync = std::function<Result<void>(const FileRange&, unsigned flags)>;

// On its own it is --pacing none.
class Pacer {
  public:
    virtual ~Pacer() = default;

    virtual Result<void> before_write(std::uint64_t /*bytes*/) { return {}; }
    virtual Result<void> after_write(const FileRange& /*range*/) { return {}; }

    // The files written so far are about to be synced. The pacer forgets them.
    virtual Result<void> finish() { return {}; }

    // The size of one write to a new file. The default is that of RocksDB's buffer.
    virtual std::uint64_t append_size() const { return mib; }

    // For pwritev2.
    virtual int write_flags() const { return 0; }

    // Whether this is a good moment for the checkpointer to nap.
    virtual bool may_nap() const { return true; }

    virtual void set_window(std::uint64_t /*bytes*/) {}
};

std::unique_ptr<Pacer> make_pacer(const CheckpointOptions& options, RangeSync sync);

// The rule of --pacing adaptive. A commit queues behind the window, so its latency grows about in
// proportion to it. The window grows only while the checkpoint is behind and the commits have room.
class WindowControl {
  public:
    static constexpr std::uint64_t smallest = 32 * kib;
    static constexpr std::uint64_t largest = 256 * mib;

    explicit WindowControl(const CheckpointOptions& options);

    // The mean commit latency while no checkpoint ran.
    void set_idle_latency(Micros mean);

    // How long to watch the commits between two steps.
    Micros period() const;

    // `worst` is the longest latency of the period, open transactions included; 0 if there were none.
    void step(Micros worst, bool behind_schedule);

    std::uint64_t window() const;

  private:
    Micros target_;
    Micros goal_;  // the target, unless the disk misses it even when idle
    double resting_;
    double window_;
};

}  // namespace wbt::load
