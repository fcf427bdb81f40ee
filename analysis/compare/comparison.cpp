#include "analysis/compare/comparison.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "analysis/compare/metrics.h"

namespace wbt::compare {
namespace {

// Bonferroni's correction with weights: the primary metrics share one chance of a false verdict and
// the others another. The rest is a reserve, since Welch's test is exact for no real noise.
constexpr double primary_alpha = 0.025, other_alpha = 0.015;
static_assert(primary_alpha + other_alpha < false_verdict_rate);

// A copy of a run would pass for a second run that agrees with it exactly.
std::vector<Run> without_copies(std::vector<Run> runs, std::vector<std::string>& warnings) {
    std::vector<Run> distinct;
    for (Run& run : runs) {
        const auto original = std::ranges::find_if(distinct, [&](const Run& other) {
            return other.figures == run.figures && other.waiting == run.waiting &&
                   other.methods == run.methods;
        });
        if (original != distinct.end()) {
            warnings.push_back(
                fmt::format("{} repeats {} exactly, and counts once", run.file, original->file));
            continue;
        }
        for (const std::string& warning : run.warnings) warnings.push_back(run.file + ": " + warning);
        distinct.push_back(std::move(run));
    }
    return distinct;
}

void judge_all(std::vector<Metric>& metrics, double margin) {
    const auto primaries = static_cast<double>(std::ranges::count_if(metrics, &Metric::primary));
    const double others = static_cast<double>(metrics.size()) - primaries;
    for (Metric& metric : metrics) {
        const double alpha = metric.primary ? primary_alpha / primaries : other_alpha / others;
        metric.judgement = judge(metric.samples, alpha, margin);
    }
}

// One primary metric can make the verdict better or worse, but equivalent takes them all.
std::optional<int> runs_needed(const std::vector<Metric>& metrics) {
    constexpr int too_many = most_runs_needed + 1;
    int for_change = too_many, for_equivalent = 0;
    for (const Metric& metric : metrics) {
        const Judgement& judgement = metric.judgement;
        if (!metric.primary || judgement.verdict != Verdict::inconclusive) continue;
        const int runs = judgement.runs_needed.value_or(too_many);
        if (!judgement.heads_for_equivalent) for_change = std::min(for_change, runs);
        for_equivalent = std::max(for_equivalent, runs);
    }
    const int runs = std::min(for_change, for_equivalent);
    return runs < too_many ? std::optional(runs) : std::nullopt;
}

void conclude(Comparison& comparison) {
    std::set<Verdict> verdicts;
    for (const Metric& metric : comparison.metrics) {
        if (metric.primary) verdicts.insert(metric.judgement.verdict);
    }
    // A gain in one metric does not excuse a loss in another.
    for (const Verdict verdict :
         {Verdict::equivalent, Verdict::inconclusive, Verdict::better, Verdict::worse}) {
        if (verdicts.contains(verdict)) comparison.verdict = verdict;
    }
    if (comparison.verdict == Verdict::inconclusive) comparison.runs_needed = runs_needed(comparison.metrics);
}

using FactValues = std::map<std::string, std::set<std::string>>;

FactValues facts_of(const std::vector<Run>& runs) {
    FactValues facts;
    for (const Run& run : runs) {
        for (const auto& [name, value] : run.facts) facts[name].insert(value);
    }
    return facts;
}

// Whether the side's files tell of such facts at all, so that a missing one was really not set.
bool tells_of(const FactValues& facts, const std::string& name) {
    const std::string family = name.substr(0, name.find('.')) + ".";
    const auto next = facts.lower_bound(family);
    return facts.contains(name) || (next != facts.end() && next->first.starts_with(family));
}

std::vector<Difference> differences_between(const FactValues& before, const FactValues& after) {
    FactValues names = before;
    names.insert(after.begin(), after.end());
    std::vector<Difference> differences;
    for (const auto& entry : names) {
        const std::string& name = entry.first;
        const auto values = [&](const FactValues& facts) {
            if (!facts.contains(name)) return std::vector<std::string>();
            return std::vector(facts.at(name).begin(), facts.at(name).end());
        };
        Difference difference{name, values(before), values(after)};
        if (difference.before != difference.after && tells_of(before, name) && tells_of(after, name)) {
            differences.push_back(std::move(difference));
        }
    }
    return differences;
}

}  // namespace

Result<Comparison> compare_runs(std::vector<Run> before, std::vector<Run> after, double margin_percent) {
    Comparison comparison{.margin_percent = margin_percent};
    comparison.before = without_copies(std::move(before), comparison.warnings);
    comparison.after = without_copies(std::move(after), comparison.warnings);
    comparison.metrics = collect_metrics(comparison.before, comparison.after);
    if (std::ranges::none_of(comparison.metrics, &Metric::primary)) {
        return fail("the two sides have no throughput, p99 latency or waiting in common",
                    "give both sides the same kind of file: traces, pgbench output or syncbench's JSON");
    }
    judge_all(comparison.metrics, margin_percent / 100);
    conclude(comparison);
    comparison.reason = find_reason(comparison);
    comparison.differences = differences_between(facts_of(comparison.before), facts_of(comparison.after));
    return comparison;
}

}  // namespace wbt::compare
