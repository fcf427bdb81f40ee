#include "userspace/load/pacer.h"

#include <algorithm>

namespace wbt::load {

WindowControl::WindowControl(const CheckpointOptions& options)
    : target_(options.target_latency),
      goal_(target_),
      resting_(static_cast<double>(std::clamp(options.window, smallest, largest))),
      window_(resting_) {}

// Starving the checkpoint for a latency that is out of reach would miss the deadline as well.
void WindowControl::set_idle_latency(Micros mean) {
    goal_ = target_ < mean * 3 / 2 ? 3 * mean : target_;
}

// A change of window shows in the commits that start after it, one latency later.
Micros WindowControl::period() const {
    return std::clamp(2 * goal_, 20 * millisecond, 200 * millisecond);
}

void WindowControl::step(Micros worst, bool behind_schedule) {
    if (worst == 0) return;
    const double headroom = static_cast<double>(goal_) / static_cast<double>(worst);
    if (headroom < 1) {
        // One late commit may have another cause, so it costs half of the window at most.
        window_ *= std::max(0.9 * headroom, 0.5);
    } else if (behind_schedule) {
        window_ *= std::clamp(0.85 * headroom, 1.0, 1.25);
    } else if (window_ > resting_) {
        window_ = std::max(window_ * 0.9, resting_);
    }
    window_ = std::clamp<double>(window_, smallest, largest);
}

std::uint64_t WindowControl::window() const {
    return static_cast<std::uint64_t>(window_) / data_page_size * data_page_size;
}

}  // namespace wbt::load
