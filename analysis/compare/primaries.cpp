#include "analysis/compare/primaries.h"

#include <fmt/format.h>
#include <fnmatch.h>

#include <algorithm>

namespace wbt::compare {
namespace {

bool matches(const Metric& metric, const std::string& pattern) {
    return metric.name == pattern || fnmatch(pattern.c_str(), metric.name.c_str(), 0) == 0;
}

// `choice` is a pattern, which may end in ":higher" or ":lower".
Result<void> make_primary(std::vector<Metric>& metrics, const std::string& choice) {
    const bool has_direction = choice.ends_with(":higher") || choice.ends_with(":lower");
    const std::string pattern = has_direction ? choice.substr(0, choice.rfind(':')) : choice;
    bool found = false;
    for (Metric& metric : metrics) {
        if (!matches(metric, pattern)) continue;
        if (metric.is_neutral && !has_direction) {
            return fail_usage(fmt::format("--primary: {} is neither good nor bad in itself", metric.name),
                              fmt::format("say which way is better: {0}:lower or {0}:higher", metric.name));
        }
        if (has_direction) metric.samples.higher_is_better = choice.ends_with(":higher");
        found = metric.primary = true;
        metric.is_repeat = metric.is_neutral = false;
    }
    if (found) return {};
    std::vector<std::string> names;
    for (const Metric& metric : metrics) names.push_back(metric.name);
    return fail_usage(fmt::format("--primary: the two sides have no metric '{}' in common", pattern),
                      fmt::format("one of {}", fmt::join(names, ", ")));
}

using Counts = std::map<std::string, std::size_t>;

Counts results_in(const std::vector<Run>& runs) {
    Counts counts;
    for (const Run& run : runs) {
        for (const RunMethod& method : run.methods) {
            if (method.is_job) ++counts[method.id];
        }
        for (const auto& [name, own] : run.own_metrics) {
            if (own.higher_is_better) ++counts[own.unit.empty() ? name : name + " in " + own.unit];
        }
    }
    return counts;
}

}  // namespace

Result<void> choose_primary(std::vector<Metric>& metrics, const Terms& terms) {
    for (Metric& metric : metrics) {
        if (matches(metric, terms.guards)) metric.is_guard = true, metric.primary = false;
        if (!terms.primary.empty()) metric.is_guard = metric.primary = false;
    }
    for (const std::string& choice : terms.primary) WBT_CHECK(make_primary(metrics, choice));
    return {};
}

bool is_tripped(const Metric& guard, double margin_percent) {
    const Judgement& judgement = guard.judgement;
    if (judgement.verdict == Verdict::equivalent ||
        std::abs(judgement.change_percent.value_or(100)) <= margin_percent)
        return false;
    if (judgement.moved()) return true;
    // A loss need not be certain to stand in the way of an all-clear. A fixed rate has no noise to speak of.
    return guard.samples.higher_is_better
               ? judgement.after < judgement.before
               : judgement.after > judgement.before && judgement.p_value.value_or(1) < false_verdict_rate;
}

std::vector<std::string> missing_results(const std::vector<Run>& before, const std::vector<Run>& after) {
    Counts counts = results_in(before);
    bool is_any_shared = false;
    for (const auto& [name, count] : results_in(after)) {
        is_any_shared |= counts.contains(name);
        counts[name] += count;
    }
    // Sides whose jobs all have other names are compared by their totals.
    std::vector<std::string> missing;
    for (const auto& [name, count] : counts) {
        if (is_any_shared && count < before.size() + after.size()) missing.push_back(name);
    }
    return missing;
}

}  // namespace wbt::compare
