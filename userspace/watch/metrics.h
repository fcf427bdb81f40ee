// The Prometheus metrics. No label names a process or a file, so their number is bounded.
#pragma once

#include <memory>
#include <string>

#include "analysis/base/result.h"
#include "analysis/report/builder.h"
#include "userspace/watch/exporter.h"
#include "userspace/watch/victim.h"

namespace wbt::watch {

class Metrics {
  public:
    explicit Metrics(const Metadata& metadata);
    ~Metrics();

    // Serves /metrics from another thread until it is destroyed, and gives the URL.
    Result<std::string> listen(const ListenAddress& address);

    // What a scrape would get.
    std::string text() const;

    // These six are for one thread at a time. Counters go on from one recording to the next.
    void begin(const Metadata& metadata);
    void count_event(const Event& event);
    void count_call(CallName call, Micros duration);
    void count_stall(const Stall& stall);
    void count_untimed(const UntimedCalls& calls);
    void count_interval(const Interval& interval, Micros history_span, std::uint64_t history_bytes);

    // Starts its series at 0, so that rate() sees their first increase.
    void expect(const Victim& victim);
    void count_held_up(const Victim& victim, double ms, double own_share);
    void count_incident(const Victim& victim, bool own);
    void count_saves(std::uint32_t saved, std::uint32_t failed);
    void count_command_failure();

  private:
    struct State;
    std::unique_ptr<State> state_;
};

}  // namespace wbt::watch
