// The server's own USDT probes, as Phase and LogWait events.
#pragma once

#include <memory>

#include "analysis/base/result.h"
#include "analysis/trace/event.h"
#include "userspace/servers/postgres/cluster.h"

namespace wbt::postgres {

class PostgresProbes {
  public:
    // Starts no thread. Fails when the server is not running or has no probes.
    static Result<std::unique_ptr<PostgresProbes>> attach(const Cluster& cluster, bool lock_waits);

    ~PostgresProbes();

    bool counts_log_waits() const;

    // `sink` is called on a thread of this object's, within about 10 ms of each event.
    void start(EventSink sink);

    // Gives the sink what is left.
    void stop();

  private:
    class State;
    explicit PostgresProbes(std::unique_ptr<State> state);
    std::unique_ptr<State> state_;
};

}  // namespace wbt::postgres
