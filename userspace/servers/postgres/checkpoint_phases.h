// Turns the checkpointer's probes into phases.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "analysis/trace/event.h"
#include "bpf/postgres_events.h"

namespace wbt::postgres {

class CheckpointPhases {
  public:
    explicit CheckpointPhases(int major_version) : major_version_(major_version) {}

    std::vector<Phase> follow(const postgres_event& event);

  private:
    enum class State : std::uint8_t { idle, checkpoint, restartpoint, joined_late };

    std::string reason_of(std::uint64_t flags) const;

    int major_version_;
    State state_ = State::idle;
    bool writing_ = false;
    std::optional<std::uint64_t> bytes_;
};

}  // namespace wbt::postgres
