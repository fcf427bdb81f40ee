#pragma once

#include "userspace/load/options.h"
#include "userspace/load/shared_state.h"
#include "userspace/load/workspace.h"

namespace wbt::load {

// The work of the process wbt-clients: a thread for each client, until the load ends or is stopped.
Result<void> run_clients(const LoadOptions& options, const Workspace& workspace, const SharedMemory& memory);

}  // namespace wbt::load
