// Notices new processes, at the cost of listing /proc and not of reading about each process.
#pragma once

#include <algorithm>
#include <iterator>

#include "userspace/sys/clock.h"
#include "userspace/sys/processes.h"

namespace wbt {

class Newcomers {
  public:
    // Whether one has started since it was last asked. It looks only as often as keeps that cheap, and at
    // each process twice, since one that has just been forked may not yet have its name.
    bool any(const auto& is_wanted) {
        constexpr int pause_per_cost = 4000;
        if (trace_now() < next_look_) return false;
        const Micros began = thread_cpu_time();
        std::vector<std::uint32_t> now = all_pids(), fresh;
        next_look_ = trace_now() + std::min(pause_per_cost * (thread_cpu_time() - began), 30 * second);
        std::ranges::set_difference(now, older_, std::back_inserter(fresh));
        const bool found = std::ranges::any_of(fresh, is_wanted);
        older_ = std::exchange(last_, std::move(now));
        return found;
    }

  private:
    std::vector<std::uint32_t> last_ = all_pids(), older_ = last_;  // in order
    Micros next_look_ = 0;
};

}  // namespace wbt
