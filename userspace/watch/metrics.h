// The Prometheus metrics. No label names a process or a file, so their number is bounded.
#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "analysis/base/result.h"
#include "analysis/report/builder.h"
#include "userspace/watch/victim.h"

namespace wbt::watch {

struct ListenAddress {
    std::string host = "127.0.0.1";  // an IPv4 address, or an IPv6 address in brackets
    int port = 0;
};

// "9757" and ":9757" are on loopback; "0.0.0.0:9757" and "[::]:9757" are not.
Result<ListenAddress> parse_listen_address(std::string_view text);

class Metrics {
  public:
    explicit Metrics(const Metadata& metadata);
    ~Metrics();

    // Serves /metrics from other threads until it is destroyed, and gives the URL.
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
