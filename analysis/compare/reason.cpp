#include "analysis/compare/metrics.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "analysis/attribution/wait_kind.h"
#include "analysis/base/units.h"
#include "analysis/trace/entities.h"

namespace wbt::compare {
namespace {

double change_of(const Metric& metric) {
    return metric.judgement.after - metric.judgement.before;
}

// Only a rise in waiting can be why a side is worse, and only a fall why it is better.
double weight_of(double change, Verdict verdict) {
    if (verdict == Verdict::worse) return change;
    return verdict == Verdict::better ? -change : std::abs(change);
}

// Null when nothing moved by more than the margin.
const Metric* largest_mover(const Comparison& comparison, std::string_view prefix) {
    const Metric* largest = nullptr;
    double most = 0.001;  // less would read as 0
    for (const Metric& metric : comparison.metrics) {
        if (!metric.name.starts_with(prefix)) continue;
        const double weight = weight_of(change_of(metric), comparison.verdict);
        if (weight > std::max(most, *metric.samples.whole * comparison.terms.margin_percent / 100)) {
            largest = &metric;
            most = weight;
        }
    }
    return largest;
}

// The call that holds most of a wait kind's change, if one does.
std::string call_behind(const Comparison& comparison, const Metric& kind, const WaitingUnit& unit) {
    Figures changes;
    const auto add = [&](const std::vector<Run>& runs, double weight) {
        for (const Run& run : runs) {
            if (!run.waiting) continue;
            for (const auto& [call, kinds] : unit.part_of(run).kinds_by_call) {
                changes[call] += weight * figure_or_zero(kinds, kind.label) / unit.divisor(run);
            }
        }
    };
    add(comparison.before, -1 / static_cast<double>(kind.samples.before.size()));
    add(comparison.after, 1 / static_cast<double>(kind.samples.after.size()));
    const auto share = [&](const Figures::value_type& entry) { return entry.second / change_of(kind); };
    const auto largest = std::ranges::max_element(changes, {}, share);
    return largest != changes.end() && share(*largest) > 0.5 ? largest->first : "";
}

std::string wait_in_words(const std::string& name) {
    const auto kind = enum_named<WaitKind>(name);
    // The kernel's own term, for the readers of a patch.
    if (kind == WaitKind::page_under_writeback) return "waiting on pages under writeback";
    return fmt::format("{}{}", kind == WaitKind::running ? "" : "waiting for ",
                       kind ? traits_of(*kind).label : name);
}

std::string cause_in_words(const std::string& name) {
    const auto cause = enum_named<Cause>(name);
    return std::string(cause ? label_of(*cause) : name);
}

std::string movement(const Metric& metric, const WaitingUnit& unit) {
    return fmt::format("{} from {} to {} {}", change_of(metric) > 0 ? "rose" : "fell",
                       figure_text(metric.judgement.before), figure_text(metric.judgement.after),
                       unit.words());
}

std::string sentence_of(const Reason& reason, const Metric* kind, const Metric* cause,
                        const WaitingUnit& unit) {
    const auto told = [&](const Metric& metric) {
        return movement(metric, unit) +
               (reason.certain && !metric.judgement.moved() ? " (this may be noise)." : ".");
    };
    std::vector<std::string> sentences;
    if (!reason.certain) sentences.emplace_back("The largest change in waiting may be noise.");
    if (kind != nullptr) {
        sentences.push_back(fmt::format("Time {} {} {}", reason.call.empty() ? "spent" : "in " + reason.call,
                                        wait_in_words(kind->label), told(*kind)));
    }
    if (cause != nullptr) {
        sentences.push_back(fmt::format("The cause that moved most is {}, which {}",
                                        cause_in_words(cause->label), told(*cause)));
    }
    return fmt::format("{}", fmt::join(sentences, " "));
}

Reason reason_in_waiting(const Comparison& comparison) {
    const Metric* cause = largest_mover(comparison, "cause.");
    const Metric* kind = largest_mover(comparison, "wait.");
    if (cause == nullptr && kind == nullptr) {
        const bool changed = comparison.verdict == Verdict::better || comparison.verdict == Verdict::worse;
        return Reason{
            .sentence = changed
                            ? "No cause of waiting on the file system moved that way by more than the margin."
                            : "No cause of waiting moved by more than the margin."};
    }
    const WaitingUnit unit(comparison.before, comparison.after);
    Reason reason{.cause = cause != nullptr ? cause->label : "",
                  .wait_kind = kind != nullptr ? kind->label : "",
                  .call = kind != nullptr ? call_behind(comparison, *kind, unit) : "",
                  .certain = (kind != nullptr && kind->judgement.moved()) ||
                             (cause != nullptr && cause->judgement.moved())};
    reason.sentence = sentence_of(reason, kind, cause, unit);
    return reason;
}

// What the kernel certainly did otherwise, most first.
std::vector<const Metric*> mechanism_of(const Comparison& comparison) {
    constexpr std::size_t most = 3;
    // Beyond this factor the catalogue's order says more than the size does.
    constexpr double least_factor = 1.2, plain_factor = 3;
    const auto factor = [&](const Metric* metric) {
        const auto [low, high] = std::minmax(metric->judgement.before, metric->judgement.after);
        return low * plain_factor <= high ? plain_factor : high / low;
    };
    std::vector<const Metric*> movers;
    for (const Metric& metric : comparison.metrics) {
        if (!metric.subject.empty() && metric.judgement.moved() && factor(&metric) >= least_factor)
            movers.push_back(&metric);
    }
    std::ranges::stable_sort(movers, std::greater(), factor);
    movers.resize(std::min(movers.size(), most));
    return movers;
}

}  // namespace

std::optional<Reason> find_reason(const Comparison& comparison) {
    if (std::ranges::find(comparison.metrics, "waiting", &Metric::name) == comparison.metrics.end())
        return {};
    Reason reason = reason_in_waiting(comparison);
    std::vector<std::string> clauses;
    for (const Metric* metric : mechanism_of(comparison)) {
        reason.mechanism.push_back(metric->name);
        clauses.push_back(
            fmt::format("{} {} from {} to {} {}", metric->subject, change_of(*metric) > 0 ? "rose" : "fell",
                        figure_text(metric->judgement.before), figure_text(metric->judgement.after),
                        metric->unit == "1/s" ? "a second" : metric->unit));
    }
    if (clauses.empty()) return reason;
    // What is likely to be noise would only distract from what is not.
    const auto is_telling = [&](const Metric& metric) {
        return (metric.name == "cause." + reason.cause || metric.name == "wait." + reason.wait_kind) &&
               metric.judgement.p_value.value_or(1) < false_verdict_rate;
    };
    if (std::ranges::none_of(comparison.metrics, is_telling)) reason.sentence.clear();
    reason.sentence +=
        fmt::format("{}In the kernel, {}.", reason.sentence.empty() ? "" : " ", fmt::join(clauses, "; "));
    return reason;
}

}  // namespace wbt::compare
