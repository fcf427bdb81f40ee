// What a comparison keeps of one run. A run is one sample, since its latencies are correlated.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "analysis/import/import.h"

namespace wbt::compare {

using Figures = std::map<std::string, double>;

// Waiting over the whole run, in milliseconds.
struct RunWaiting {
    double total = 0;
    double in_stalls = 0;
    Figures by_cause, by_kind;
    Figures by_sync_call;
    std::map<std::string, Figures> kinds_by_call;

    // Time on a CPU is known only for slow calls, so it would rise merely because calls cross that line.
    void leave_out_cpu(double ms_in_stalls);
    void subtract(const RunWaiting& part);
    bool operator==(const RunWaiting&) const = default;
};

constexpr std::string_view bystander_id = "bystander.sync";

// One row of syncbench, or one job of a benchmark in one direction.
struct RunMethod {
    std::string id;
    Figures figures;  // "ops_per_s", "latency_p99", ...
    bool is_job = false, is_paced = false;

    bool operator==(const RunMethod&) const = default;
};

struct Weighted {
    double value = 0;
    double weight = 0;
};
using Distribution = std::vector<Weighted>;

struct Run {
    std::string file;
    double duration_s = 0;              // 0 when unknown
    double transactions = 0;            // 0 when unknown
    Figures figures;                    // by metric: "tps", "latency_mean", "stalled_seconds", ...
    std::optional<RunWaiting> waiting;  // of all victims
    std::vector<RunMethod> methods;
    std::map<std::string, std::string> facts;  // the circumstances: "kernel", "vm.dirty_bytes", ...
    Distribution latency_ms;                   // of the load, or without one of the sync calls
    Distribution interval_tps;
    std::vector<std::string> warnings;
    RunWaiting other_jobs;  // as in Report
    Figures activity;       // likewise, with what ab adds
    OwnMetrics own_metrics;
    double written_bytes = 0;  // by the load; 0 when unknown
    bool is_paced = false;     // the load was asked for a fixed rate

    struct Doubts {
        double failed = 0, lost_events = 0;
        bool interrupted = false, incomplete = false, rested = false;
    };
    void add_doubts(const Doubts& doubts);
    // Whether it has something of its own to be judged by.
    bool has_load() const;
    void add_job(const JobResult& job);
    // Takes each interval's throughput and latency, after the load's totals.
    void add_intervals(const std::vector<std::pair<double, Latency>>& intervals);
    // Several values of one fact are joined.
    void add_fact(const std::string& name, const std::string& value);
    void add_setting(const std::string& name, const std::string& value);
};

}  // namespace wbt::compare
