#pragma once

#include "userspace/load/options.h"
#include "userspace/load/shared_state.h"
#include "userspace/load/workspace.h"

namespace wbt::load {

// How far a checkpoint is ahead of its schedule, by PostgreSQL's IsCheckpointOnSchedule: its progress
// (0 to 1), scaled by the completion target, must lead both the time and the log volume used.
// Negative when it is behind either.
Micros checkpoint_lead(const LoadOptions& options, double progress, Micros elapsed, std::uint64_t log_bytes);

// The work of the process wbt-checkpoint, until the load ends or is stopped.
Result<void> run_checkpointer(const LoadOptions& options, const Workspace& workspace,
                              const SharedMemory& memory);

}  // namespace wbt::load
