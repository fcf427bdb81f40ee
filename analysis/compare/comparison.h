// The result of comparing two sets of runs. Renderers take one Comparison.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "analysis/base/result.h"
#include "analysis/compare/judge.h"
#include "analysis/compare/run.h"

namespace wbt::compare {

// The bound on the chance of calling any metric better or worse when nothing changed.
constexpr double false_verdict_rate = 0.05;

struct Metric {
    std::string name;   // "latency_p99", "cause.journal"
    std::string group;  // the heading that it is listed under; may be empty
    std::string label;
    std::string unit;
    bool primary = false;
    Samples samples;
    Judgement judgement;
};

// Something besides the results that is not the same on both sides.
struct Difference {
    std::string name;
    std::vector<std::string> before, after;  // the distinct values
};

// The waiting that changed most.
struct Reason {
    std::string cause, wait_kind, call;  // each may be empty
    bool certain = false;
    std::string sentence;
};

struct Comparison {
    std::vector<Run> before, after;
    double margin_percent = 0;
    std::vector<Metric> metrics;
    Verdict verdict = Verdict::inconclusive;  // from the primary metrics
    std::optional<int> runs_needed;           // as in Judgement
    std::optional<Reason> reason;             // empty without traces
    std::vector<Difference> differences;
    std::vector<std::string> warnings;
    std::string setup;  // how the runs were made, where that is known
};

// Fails when the sides have no metric in common.
Result<Comparison> compare_runs(std::vector<Run> before, std::vector<Run> after, double margin_percent);

}  // namespace wbt::compare
