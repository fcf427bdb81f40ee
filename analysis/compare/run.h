// What a comparison keeps of one run. A run is one sample, since its latencies are correlated.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

namespace wbt::compare {

using Figures = std::map<std::string, double>;

// The victims' waiting over the whole run, in milliseconds.
struct RunWaiting {
    double total = 0;
    double in_stalls = 0;
    Figures by_cause, by_kind;
    Figures by_sync_call;
    std::map<std::string, Figures> kinds_by_call;

    bool operator==(const RunWaiting&) const = default;
};

// One row of syncbench.
struct RunMethod {
    std::string id;
    Figures figures;  // "ops_per_s", "latency_p99", ...

    bool operator==(const RunMethod&) const = default;
};

struct Weighted {
    double value = 0;
    double weight = 0;
};
using Distribution = std::vector<Weighted>;

struct Run {
    std::string file;
    double duration_s = 0;    // 0 when unknown
    double transactions = 0;  // 0 when unknown
    Figures figures;          // by metric: "tps", "latency_mean", "stalled_seconds", ...
    std::optional<RunWaiting> waiting;
    std::vector<RunMethod> methods;
    std::map<std::string, std::string> facts;  // the circumstances: "kernel", "vm.dirty_bytes", ...
    Distribution latency_ms;                   // of the load, or without one of the sync calls
    Distribution interval_tps;
    std::vector<std::string> warnings;

    struct Doubts {
        double failed = 0, lost_events = 0;
        bool interrupted = false, incomplete = false, rested = false;
    };
    void add_doubts(const Doubts& doubts);
    // Several values of one fact are joined.
    void add_fact(const std::string& name, const std::string& value);
    void add_setting(const std::string& name, const std::string& value);
};

}  // namespace wbt::compare
