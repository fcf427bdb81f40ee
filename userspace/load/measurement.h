// Runs a prepared load for a time, and turns what it does into the trace's events.
#pragma once

#include <functional>

#include "analysis/trace/event.h"
#include "userspace/load/outcome.h"
#include "userspace/load/processes.h"

namespace wbt::load {

struct Timing {
    Micros duration = 20 * second;
    Micros warm_up = 0;
};

struct Observer {
    std::function<Result<Micros>()> start_clock;  // after the warm-up; gives second 0
    EventSink submit;                             // a LoadSample each second, and the checkpoints' phases
    std::function<bool()> has_enough;             // asked often; true ends the load early
};

// Returns when the clients have finished, also on Ctrl-C. The checkpointer may still be in its fsync.
Result<Outcome> measure(Processes& processes, const Timing& timing, const Observer& observer);

}  // namespace wbt::load
