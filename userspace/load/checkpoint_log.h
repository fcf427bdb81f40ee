#pragma once

#include <optional>
#include <vector>

#include "analysis/trace/event.h"
#include "userspace/load/shared_state.h"

namespace wbt::load {

struct CheckpointRecord {
    Micros start = 0;
    std::optional<Micros> sync_start, end;
    std::uint64_t bytes = 0;  // known once the sync phase starts
};

// Collects the checkpointer's notes, and gives each as the trace's event.
class CheckpointLog {
  public:
    Phase add(const CheckpointNote& note);

    // Forgets the finished checkpoints, and gives the phases of the one in progress as if they began `now`.
    std::vector<Phase> restart(Micros now);

    const std::vector<CheckpointRecord>& records() const { return records_; }

  private:
    std::vector<CheckpointRecord> records_;
};

}  // namespace wbt::load
