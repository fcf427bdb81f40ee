#include "analysis/output/comparison/pieces.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include "analysis/base/text.h"

namespace wbt::compare {
namespace {

constexpr std::size_t most_in_headline = 4, most_in_one_piece = 12;

std::string signed_text(double value) {
    const std::string digits = figure_text(value);
    return value > 0 && digits != "0" ? "+" + digits : digits;
}

std::string percent_digits(double percent, double decimals_below) {
    if (percent >= 1e5) return "+inf";
    return fmt::format("{:+.{}f}", percent, std::abs(percent) < decimals_below ? 1 : 0);
}

std::string change_text(const Judgement& judgement) {
    if (!judgement.by_ratio) return signed_text(judgement.after - judgement.before);
    const double percent = *judgement.change_percent;
    return percent >= 9900 ? "x" + figure_text(percent / 100 + 1) : percent_digits(percent, 99.95) + "%";
}

std::string interval_text(const Judgement& judgement) {
    if (!judgement.interval) return "";
    const auto [low, high] = *judgement.interval;
    if (judgement.by_ratio) return percent_digits(low, 99.95) + ".." + percent_digits(high, 99.95) + "%";
    return signed_text(low) + ".." + signed_text(high);
}

std::string verdict_text(const Metric& metric) {
    const Judgement& judgement = metric.judgement;
    if (metric.is_neutral && judgement.moved()) return judgement.after > judgement.before ? "rose" : "fell";
    return name_of(judgement.verdict);
}

std::string outlook(const Comparison& comparison) {
    if (!comparison.missing.empty())
        return "Some runs lack a result that others have. To judge the rest by itself, name it with "
               "--primary.";
    const std::string runs = comparison.runs_needed ? fmt::format("about {}", *comparison.runs_needed)
                                                    : fmt::format("more than {}", most_runs_needed);
    const auto [fewest, most] = std::minmax({comparison.before.size(), comparison.after.size()});
    if (most == 1) {
        return fmt::format(
            "One run a side cannot tell a change from noise. If runs vary by {:g}%, a verdict "
            "would take {} runs a side.",
            100 * assumed_noise, runs);
    }
    return fmt::format("{}With this change and this noise, a verdict would take {} runs a side.",
                       fewest == 1 ? "A side with one run does not show its noise. " : "", runs);
}

}  // namespace

std::string headline(const Comparison& comparison) {
    const auto primaries =
        static_cast<std::size_t>(std::ranges::count_if(comparison.metrics, &Metric::primary));
    const bool has_tail = std::ranges::any_of(comparison.metrics, [](const Metric& metric) {
        return metric.name == "latency_p99" || (metric.primary && metric.name != "tps");
    });
    std::vector<std::string> changes;
    std::size_t agreeing = 0;
    std::vector<Metric> moved_first = comparison.metrics;
    std::ranges::stable_sort(moved_first, std::greater{}, [&](const Metric& one) {
        const Judgement& judgement = one.judgement;
        const bool agrees = judgement.verdict == comparison.verdict;
        // Where nothing is shown to have moved, the one that may have moved most.
        const bool is_open = agrees && judgement.verdict == Verdict::inconclusive;
        return std::tuple(one.primary && judgement.moved(),
                          is_open ? std::abs(judgement.change_percent.value_or(0)) : 0,
                          one.primary && agrees);
    });
    for (const Metric& metric : moved_first) {
        const Judgement& judgement = metric.judgement;
        const bool shown = metric.primary || (metric.name == "latency_mean" && !has_tail);
        const bool agrees = judgement.verdict == comparison.verdict;
        if (!shown || (primaries > most_in_headline && !agrees && !judgement.moved())) continue;
        agreeing += agrees;
        const std::string subject = metric.group.empty() || metric.name.starts_with("own.")
                                        ? metric.label
                                        : metric.group + " " + metric.label;
        changes.push_back(subject + " " + change_text(judgement) +
                          (judgement.by_ratio || metric.unit.empty() ? "" : " " + metric.unit));
        if (!agrees && metric.primary) {
            changes.back() += fmt::format(" ({})", name_of(judgement.verdict));
        }
    }
    if (primaries > most_in_headline && changes.size() > most_in_headline) {
        const std::size_t better = changes.size() - agreeing;
        changes = {fmt::format("{} of {} primary metrics", agreeing, primaries)};
        if (better > 0) changes.push_back(fmt::format("and {} better", better));
    }
    if (!comparison.missing.empty())
        changes.push_back(counted(comparison.missing.size(), "result") + " missing");
    std::string verdict(name_of(comparison.verdict));
    verdict[0] = static_cast<char>(std::toupper(verdict[0]));
    if (comparison.verdict == Verdict::equivalent)
        verdict += fmt::format(" within {:g}%", comparison.terms.margin_percent);
    return fmt::format("{}: {}.", verdict, fmt::join(changes, ", "));
}

std::vector<std::string> summary_paragraphs(const Comparison& comparison) {
    std::vector<std::string> paragraphs;
    if (comparison.reason) paragraphs.push_back(comparison.reason->sentence);
    for (const Comparison& step : comparison.steps)
        paragraphs.push_back(fmt::format("{}: {}{}", step.step, headline(step),
                                         step.reason ? " " + step.reason->sentence : ""));
    const auto losses = std::ranges::count_if(comparison.metrics, [](const Metric& metric) {
        return metric.judgement.verdict == Verdict::worse && !metric.is_neutral && !metric.is_repeat;
    });
    if (losses > 0 && comparison.verdict != Verdict::worse)
        paragraphs.push_back(fmt::format("Not primary, but worse: {}.", counted(losses, "metric")));
    if (comparison.verdict == Verdict::inconclusive) paragraphs.push_back(outlook(comparison));
    paragraphs.push_back(fmt::format("{} before, {} after.{}{}", counted(comparison.before.size(), "run"),
                                     counted(comparison.after.size(), "run"),
                                     comparison.setup.empty() ? "" : " ", comparison.setup));
    return paragraphs;
}

std::string method_note(const Comparison& comparison) {
    std::string note = "* Primary: these decide the verdict. Each run is one sample.";
    if (std::min(comparison.before.size(), comparison.after.size()) < 2) return note;
    const bool has_waiting = comparison.reason.has_value();
    return note + fmt::format(
                      " The claims of a change ({}Welch, Bonferroni) hold together with {:g}% confidence, "
                      "and each of "
                      "equivalence by itself. Equivalent means within {:g}% of the value before{}.",
                      comparison.terms.paired ? "paired or " : "", 100 * (1 - false_verdict_rate),
                      comparison.terms.margin_percent,
                      has_waiting ? "; for a part of the waiting, of all waiting before" : "");
}

std::string values_text(const std::vector<std::string>& values) {
    constexpr std::size_t most = 4;
    if (values.empty()) return "(not set)";
    if (values.size() <= most) return fmt::format("{}", fmt::join(values, ", "));
    return fmt::format("{} and {} more", fmt::join(values.begin(), values.begin() + most, ", "),
                       values.size() - most);
}

std::vector<Row> rows_of(const Comparison& comparison) {
    std::vector<const Metric*> shown;
    for (const Metric& metric : comparison.metrics) {
        if (!metric.is_repeat) shown.push_back(&metric);
    }
    const auto leads = [](const Metric* metric) { return metric->primary || metric->judgement.moved(); };
    const bool is_long = shown.size() > most_in_one_piece;
    if (is_long) std::stable_partition(shown.begin(), shown.end(), leads);
    std::vector<Row> rows;
    std::string group;
    bool is_leading = is_long;
    for (const Metric* metric : shown) {
        if (is_leading && !leads(metric)) {
            rows.push_back({.label = "Not shown to have moved:"});
            is_leading = false;
            group.clear();
        }
        if (std::exchange(group, metric->group) != metric->group)
            rows.push_back({.label = metric->has_groups_unit ? group + ", " + metric->unit : group});
        const Judgement& judgement = metric->judgement;
        const bool has_unit = !metric->has_groups_unit && !metric->unit.empty();
        rows.push_back({metric,
                        metric->label + (has_unit ? ", " + metric->unit : "") + (metric->primary ? " *" : ""),
                        figure_text(judgement.before), figure_text(judgement.after), change_text(judgement),
                        interval_text(judgement), verdict_text(*metric)});
    }
    return rows;
}

}  // namespace wbt::compare
