#include "analysis/output/comparison/pieces.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include "analysis/base/text.h"

namespace wbt::compare {
namespace {

constexpr std::size_t most_in_headline = 4;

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

std::string outlook(const Comparison& comparison) {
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
    const bool has_p99 = std::ranges::count(comparison.metrics, "latency_p99", &Metric::name) > 0;
    std::vector<std::string> changes;
    for (const Metric& metric : comparison.metrics) {
        const Judgement& judgement = metric.judgement;
        const bool shown = metric.primary || (metric.name == "latency_mean" && !has_p99);
        if (!shown || (primaries > most_in_headline && judgement.verdict != comparison.verdict)) continue;
        const std::string subject = metric.group.empty() ? metric.label : metric.group + " " + metric.label;
        changes.push_back(subject + " " + change_text(judgement) +
                          (judgement.by_ratio ? "" : " " + metric.unit));
        if (judgement.verdict != comparison.verdict && metric.primary) {
            changes.back() += fmt::format(" ({})", name_of(judgement.verdict));
        }
    }
    if (primaries > most_in_headline && changes.size() > 2) {
        changes = {fmt::format("{} of {} primary metrics", changes.size(), primaries)};
    }
    std::string verdict(name_of(comparison.verdict));
    verdict[0] = static_cast<char>(std::toupper(verdict[0]));
    if (comparison.verdict == Verdict::equivalent)
        verdict += fmt::format(" within {:g}%", comparison.margin_percent);
    return fmt::format("{}: {}.", verdict, fmt::join(changes, ", "));
}

std::vector<std::string> summary_paragraphs(const Comparison& comparison) {
    std::vector<std::string> paragraphs;
    if (comparison.reason) paragraphs.push_back(comparison.reason->sentence);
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
    return note +
           fmt::format(
               " The {} intervals (Welch, Bonferroni) hold together with {:g}% confidence. Equivalent means "
               "within {:g}% of the value before{}.",
               comparison.metrics.size(), 100 * (1 - false_verdict_rate), comparison.margin_percent,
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
    std::vector<Row> rows;
    std::string group;
    for (const Metric& metric : comparison.metrics) {
        // Amounts of waiting share a unit, which their heading gives.
        const bool unit_in_heading = !metric.group.empty() && metric.samples.whole;
        if (std::exchange(group, metric.group) != metric.group) {
            rows.push_back({.label = unit_in_heading ? group + ", " + metric.unit : group});
        }
        const Judgement& judgement = metric.judgement;
        rows.push_back(
            {&metric,
             metric.label + (unit_in_heading ? "" : ", " + metric.unit) + (metric.primary ? " *" : ""),
             figure_text(judgement.before), figure_text(judgement.after), change_text(judgement),
             interval_text(judgement), std::string(name_of(judgement.verdict))});
    }
    return rows;
}

}  // namespace wbt::compare
