#include "analysis/compare/comparison.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "analysis/base/text.h"
#include "analysis/compare/metrics.h"
#include "analysis/compare/primaries.h"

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
                   other.methods == run.methods && other.own_metrics == run.own_metrics;
        });
        if (original != distinct.end()) {
            warnings.push_back(
                fmt::format("{} repeats {} exactly, and counts once", run.file, original->file));
            continue;
        }
        distinct.push_back(std::move(run));
    }
    return distinct;
}

// What every run of a side says is said once.
void add_warnings(const std::vector<Run>& runs, const char* side, std::vector<std::string>& warnings) {
    std::map<std::string, std::size_t> counts;
    for (const Run& run : runs) {
        for (const std::string& warning : std::set(run.warnings.begin(), run.warnings.end()))
            ++counts[warning];
    }
    for (const Run& run : runs) {
        for (const std::string& warning : run.warnings) {
            if (counts[warning] < std::max<std::size_t>(runs.size(), 2)) {
                warnings.push_back(run.file + ": " + warning);
            } else if (&run == runs.data()) {
                warnings.push_back(fmt::format("every run {}: {}", side, warning));
            }
        }
    }
}

// With one block size, bandwidth and operations are one test, which must not have two verdicts.
bool is_multiple_of(const Samples& one, const Samples& other) {
    const auto agree = [&](double value, double others) {
        return value > 0 && std::abs(value * other.before[0] / (others * one.before[0]) - 1) < 1e-4;
    };
    return std::ranges::equal(one.before, other.before, agree) &&
           std::ranges::equal(one.after, other.after, agree);
}

void judge_all(std::vector<Metric>& metrics, const Terms& terms) {
    const auto primaries = static_cast<double>(std::ranges::count_if(metrics, &Metric::primary));
    const double others = static_cast<double>(metrics.size()) - primaries;
    double alpha = 0;
    const Metric* previous = nullptr;
    for (Metric& metric : metrics) {
        const bool is_same_test = previous != nullptr && !metric.primary && metric.name.ends_with("iops") &&
                                  is_multiple_of(metric.samples, previous->samples);
        if (!is_same_test) alpha = metric.primary ? primary_alpha / primaries : other_alpha / others;
        previous = &metric;
        metric.samples.paired &= terms.paired;
        metric.judgement =
            judge(metric.samples, {alpha * terms.risk_share, false_verdict_rate * terms.risk_share},
                  terms.margin_percent / 100);
        metric.primary |= metric.is_guard && is_tripped(metric, terms.margin_percent);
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
    if (comparison.missing.empty() || comparison.verdict == Verdict::worse) return;
    comparison.verdict = Verdict::inconclusive;
    comparison.runs_needed.reset();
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

// Two kernels on one machine keep different amounts of its memory for themselves.
bool is_much_the_same(const Difference& difference) {
    if (difference.name != "machine.memory_bytes") return false;
    std::set<double> amounts;
    for (const auto* side : {&difference.before, &difference.after}) {
        for (const std::string& value : *side) amounts.insert(number_in<double>(value).value_or(0));
    }
    return *amounts.begin() > 0.99 * *amounts.rbegin();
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
        if (difference.before != difference.after && tells_of(before, name) && tells_of(after, name) &&
            !is_much_the_same(difference)) {
            differences.push_back(std::move(difference));
        }
    }
    return differences;
}

}  // namespace

Result<Comparison> compare_runs(std::vector<Run> before, std::vector<Run> after, const Terms& terms) {
    Comparison comparison{.terms = terms};
    for (const auto& [runs, name] : {std::pair(&before, "before"), {&after, "after"}}) {
        const std::size_t given = runs->size();
        if (!terms.are_distinct) *runs = without_copies(std::move(*runs), comparison.warnings);
        comparison.terms.paired &= runs->size() == given;
        add_warnings(*runs, name, comparison.warnings);
    }
    comparison.before = std::move(before);
    comparison.after = std::move(after);
    comparison.metrics = collect_metrics(comparison.before, comparison.after);
    WBT_CHECK(choose_primary(comparison.metrics, terms));
    if (std::ranges::none_of(comparison.metrics, &Metric::primary)) {
        return fail("the two sides have no throughput, p99 latency or waiting in common",
                    comparison.metrics.empty()
                        ? "give both sides the same kind of file: traces, pgbench output or syncbench's JSON"
                        : "name a metric with --primary, such as " + comparison.metrics[0].name +
                              ":lower or :higher");
    }
    judge_all(comparison.metrics, comparison.terms);
    if (terms.primary.empty()) comparison.missing = missing_results(comparison.before, comparison.after);
    for (const std::string& name : comparison.missing)
        comparison.warnings.push_back(name +
                                      " is missing from some runs: it starved, failed, or has another name");
    conclude(comparison);
    comparison.reason = find_reason(comparison);
    comparison.differences = differences_between(facts_of(comparison.before), facts_of(comparison.after));
    return comparison;
}

Comparison join_steps(std::vector<Comparison> steps) {
    Comparison whole{.terms = steps[0].terms,
                     .differences = steps[0].differences,
                     .setup = "At " + steps[0].step + ": " + steps[0].setup};
    for (const Comparison& step : steps) {
        whole.before.insert(whole.before.end(), step.before.begin(), step.before.end());
        whole.after.insert(whole.after.end(), step.after.begin(), step.after.end());
        for (Metric metric : step.metrics) {
            if (!metric.primary) continue;
            metric.name = step.step + "/" + metric.name;
            metric.group = step.step + (metric.group.empty() ? "" : " " + metric.group);
            whole.metrics.push_back(std::move(metric));
        }
        whole.missing.insert(whole.missing.end(), step.missing.begin(), step.missing.end());
        for (const std::string& warning : step.warnings) whole.warnings.push_back(step.step + ": " + warning);
    }
    conclude(whole);
    whole.steps = std::move(steps);
    return whole;
}

}  // namespace wbt::compare
