// What the driver knows of a run beyond the events that it gave the trace.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "analysis/stats/histogram.h"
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

// Those that took longer than the interval, or were on course to when the load ended.
std::size_t overdue_checkpoints(const CheckpointOptions& options, const Outcome& outcome);

// Whether p99 stayed within one and a half times --target-latency. The window is steered by commits that
// reach the target, so some must pass it.
bool held_target_latency(const CheckpointOptions& options, const Outcome& outcome);

// One sentence for each way in which the disk fell short of what the options asked.
std::vector<std::string> shortfalls(const LoadOptions& options, const Outcome& outcome);

}  // namespace wbt::load
