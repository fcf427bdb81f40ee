// The server's own USDT probes, as Phase and LogWait events.
#pragma once

#include <memory>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>
#include "analysis/base/result.h"
#include "analysis/trace/event.h"
#include "bpf/postgres_events.h"
#include "userspace/servers/postgres/cluster.h"

namespace wbt::postgres {

// Turns the checkpointer's probes into phases.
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

class PostgresProbes {
  public:
    // Fails when the server is not running or has no probes.
    static Result<std::unique_ptr<PostgresProbes>> attach(const Cluster& cluster, bool lock_waits);

    virtual ~PostgresProbes() = default;

    // In between, `sink` is called on a thread of this object's, within about 10 ms of each event. A
    // thrifty one sleeps until it is woken, and lets go of the server's program when the server ends.
    virtual void start(EventSink sink, bool thrifty) = 0;
    virtual void stop() = 0;

    bool counts_log_waits = false;
};

// The file offsets at which a program has the USDT probe postgresql:NAME.
std::vector<std::uint64_t> probe_offsets(const std::string& program, std::string_view name);

}  // namespace wbt::postgres
