// Checkpoints of a server without probes, from the times that its checkpointer notes for its own log line.
#pragma once

#include <array>
#include <memory>
#include <thread>

#include "analysis/trace/event.h"
#include "userspace/servers/postgres/cluster.h"

namespace wbt::postgres {

// How CheckpointStatsData in access/xlog.h begins. Each checkpoint or restartpoint clears it first.
struct CheckpointStats {
    // Of the start, the write phase, the sync phase, its end, and the end: microseconds since the year 2000,
    // or 0 until then.
    std::array<std::int64_t, 5> times{};
    std::int32_t buffers_written = 0;
};

// Turns readings of them into phases.
class StatsPhases {
  public:
    explicit StatsPhases(Micros trace_start) : trace_start_(trace_start), latest_(trace_start) {}

    // `now` and `unix_time` are one moment, after the reading. Empty stats stand for a checkpointer that has
    // gone.
    std::vector<Phase> follow(const CheckpointStats& stats, Micros now, Micros unix_time);

  private:
    Micros trace_start_;
    Micros latest_;             // the time of the last phase
    std::int64_t current_ = 0;  // the start in the last reading
    std::size_t told_ = 0;      // how many of its times have become phases
    bool joined_late_ = false;
    std::optional<std::uint64_t> bytes_;
};

class CheckpointPoller {
  public:
    // Starts no thread. Fails when the server is not running, or its memory cannot be read.
    static Result<std::unique_ptr<CheckpointPoller>> open(const Cluster& cluster);
    explicit CheckpointPoller(Cluster cluster) : cluster_(std::move(cluster)) {}

    // In between, `sink` is called on a thread of this object's. A thrifty one looks less often, and ends
    // with the server.
    void start(EventSink sink, bool thrifty);
    void stop() { poller_ = {}; }

  private:
    Cluster cluster_;
    std::jthread poller_;
};

}  // namespace wbt::postgres
