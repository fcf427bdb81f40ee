// What the driver knows of a run beyond the events that it gave the trace.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "analysis/report/builder.h"
#include "userspace/load/checkpoint_log.h"
#include "userspace/load/options.h"

namespace wbt::load {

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

}  // namespace wbt::load
