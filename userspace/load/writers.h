// The other work on the disk that --writer describes, a thread for each.
#pragma once

#include <mutex>
#include <thread>
#include <vector>

#include "userspace/load/shared_state.h"
#include "userspace/load/wal.h"

namespace wbt::load {

struct WriterPlace {
    const LoadOptions& options;
    const Workspace& workspace;
    SharedState& shared;
    // Both are null outside the clients' process.
    Wal* wal = nullptr;
    std::mutex* turnstile = nullptr;
};

// Those that belong in this process. They wait for the load to begin.
Result<void> start_writers(const WriterPlace& place, std::vector<std::jthread>& threads);

}  // namespace wbt::load
