#pragma once

#include <cstdint>

#include "userspace/load/options.h"

namespace wbt::load {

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
