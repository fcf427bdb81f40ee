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
    bool is_neutral = false;  // neither direction is good or bad in itself
    bool is_guard = false;    // it becomes primary if is_tripped()
    bool is_repeat = false;   // other rows say the same, so tables leave it out
    bool has_groups_unit = false;
    std::string subject;  // of a sentence, for a figure that can be the mechanism of a change
};

// Something besides the results that is not the same on both sides.
struct Difference {
    std::string name;
    std::vector<std::string> before, after;  // the distinct values
};

// What the kernel did otherwise, and the waiting that changed most.
struct Reason {
    std::string cause, wait_kind, call;  // each may be empty
    bool certain = false;
    std::string sentence;
    std::vector<std::string> mechanism;  // the names of metrics that moved for certain
};

struct Terms {
    double margin_percent = 5;
    std::vector<std::string> primary;  // as --primary takes them; empty for the usual ones
    std::string guards;                // a pattern for usual ones that are too noisy to be more than guards
    bool paired = false;               // the sides' nth runs come from one round
    bool are_distinct = false;         // no run can be a copy of another
    double risk_share = 1;             // this comparison's part of false_verdict_rate
};

struct Comparison {
    std::vector<Run> before, after;
    Terms terms;
    std::vector<Metric> metrics;
    Verdict verdict = Verdict::inconclusive;  // from the primary metrics
    std::optional<int> runs_needed;           // as in Judgement
    std::vector<std::string> missing;         // as missing_results() gives them
    std::optional<Reason> reason;             // empty without traces
    std::vector<Difference> differences;
    std::vector<std::string> warnings;
    std::string setup;  // how the runs were made, where that is known
    std::string step;   // "vm.dirty_ratio=10", for a step of a sweep
    std::vector<Comparison> steps;
};

// Fails when the sides have no metric in common.
Result<Comparison> compare_runs(std::vector<Run> before, std::vector<Run> after, const Terms& terms);

// One comparison for a sweep, with the steps' primary metrics. It needs at least one step.
Comparison join_steps(std::vector<Comparison> steps);

}  // namespace wbt::compare
