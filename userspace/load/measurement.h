// Runs a prepared load for a time, and turns what it does into the trace's events.
#pragma once

#include <functional>

#include <cstdint>
#include <vector>
#include "analysis/report/builder.h"
#include "analysis/trace/event.h"
#include "userspace/load/checkpoint_log.h"
#include "userspace/load/options.h"
#include "userspace/load/processes.h"

namespace wbt::load {

// What the driver knows of a run beyond the events that it gave the trace.
struct Outcome {
    bool interrupted = false;
    Micros end = 0;      // when the load stopped, on the trace's clock
    Micros backlog = 0;  // the age then of the oldest open transaction
    Histogram latency;
    std::uint64_t log_bytes = 0, evicted_bytes = 0;
    std::uint64_t window = 0;  // the adaptive window at the end
    std::vector<CheckpointRecord> checkpoints;
    double last_progress = 0;  // the share of its list that the last checkpoint had worked through
};

// For the report, with a warning for each way in which the disk fell short of what the options asked.
LoadAccount account_of(const LoadOptions& options, const Outcome& outcome);

struct Observer {
    std::function<Result<Micros>()> start_clock;  // after the warm-up; gives second 0
    EventSink submit;                             // a LoadSample each second, and the checkpoints' phases
    std::function<bool()> has_enough;             // asked often; true ends the load early
};

// Returns when the clients have finished, also on Ctrl-C. The checkpointer may still be in its fsync.
Result<Outcome> measure(Processes& processes, const Observer& observer);

}  // namespace wbt::load
