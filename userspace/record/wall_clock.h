#pragma once

#include <cstdlib>
#include <utility>

#include "userspace/sys/clock.h"

namespace wbt {

// Notices when the wall clock jumps against the trace's. A slew moves both alike.
class WallClockWatch {
  public:
    // `lead` is the wall clock's time less the trace's.
    explicit WallClockWatch(Micros lead) : lead_(lead) {}

    // How far it has jumped since the last step; 0 while that is too little to matter.
    Micros take_step() {
        constexpr Micros least_step = 50 * millisecond;
        const Micros before = trace_now();
        const Micros lead = unix_now() - before;
        const bool preempted = trace_now() - before > millisecond;
        if (preempted || std::abs(lead - lead_) < least_step) return 0;
        return lead - std::exchange(lead_, lead);
    }

  private:
    Micros lead_;
};

}  // namespace wbt
