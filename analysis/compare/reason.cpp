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

bool is_certain(const Metric& metric) {
    return metric.judgement.verdict == Verdict::better || metric.judgement.verdict == Verdict::worse;
}

// Only a rise in waiting can be why a side is worse, and only a fall why it is better.
double weight_of(double change, Verdict verdict) {
    if (verdict == Verdict::worse) return change;
    return verdict == Verdict::better ? -change : std::abs(change);
}

// Null when nothing moved by more than the margin.
const Metric* largest_mover(const Comparison& comparison, std::string_view prefix) {
    const Metric* largest = nullptr;
    double most = 0;
    for (const Metric& metric : comparison.metrics) {
        if (!metric.name.starts_with(prefix)) continue;
        const double weight = weight_of(change_of(metric), comparison.verdict);
        if (weight > std::max(most, *metric.samples.whole * comparison.margin_percent / 100)) {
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
            for (const auto& [call, kinds] : run.waiting->kinds_by_call) {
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
               (reason.certain && !is_certain(metric) ? " (this may be noise)." : ".");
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

}  // namespace

std::optional<Reason> find_reason(const Comparison& comparison) {
    if (std::ranges::find(comparison.metrics, "waiting", &Metric::name) == comparison.metrics.end())
        return {};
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
    Reason reason{
        .cause = cause != nullptr ? cause->label : "",
        .wait_kind = kind != nullptr ? kind->label : "",
        .call = kind != nullptr ? call_behind(comparison, *kind, unit) : "",
        .certain = (kind != nullptr && is_certain(*kind)) || (cause != nullptr && is_certain(*cause))};
    reason.sentence = sentence_of(reason, kind, cause, unit);
    return reason;
}

}  // namespace wbt::compare
