// The answer in a sentence or two. It holds no names from the trace.
#include <fmt/core.h>

#include <algorithm>

#include "analysis/base/text.h"
#include "analysis/report/conclusions.h"
#include "analysis/report/parts.h"
#include "analysis/report/words.h"

namespace wbt {
namespace {

constexpr PerCause<std::string_view> subjects{"",
                                              "Kernel writeback",
                                              "Application flushes",
                                              "The journal",
                                              "Other I/O",
                                              "A cgroup's limit",
                                              "The device itself",
                                              "Locks",
                                              "Time on or waiting for a CPU"};

std::string in_sentence(std::string_view subject) {
    return to_lower(subject.substr(0, 1)).append(subject.substr(1));
}

std::string shares_sentence(const PerCause<double>& by_cause, double total_ms, const std::string& whole) {
    const auto order = largest_first(by_cause);
    const auto percent = [&](Cause cause) { return 100 * by_cause[cause] / total_ms; };
    std::string sentence =
        order[0] == Cause::unexplained
            ? fmt::format("The trace does not explain {:.0f}% of {}", percent(order[0]), whole)
            : fmt::format("{} caused {:.0f}% of {}", subjects[order[0]], percent(order[0]), whole);
    if (const Cause next = order[1]; percent(next) >= 15) {
        sentence += next == Cause::unexplained
                        ? fmt::format("; {:.0f}% is unexplained", percent(next))
                        : fmt::format("; {} caused {:.0f}%", in_sentence(subjects[next]), percent(next));
    }
    sentence += ".";
    if (percent(Cause::kernel_writeback) < 5 && percent(Cause::unexplained) < 20)
        sentence += " Kernel writeback is not the cause.";
    return sentence;
}

std::string untraced_verdict(const Report& report) {
    if (!report.load) return "There is no load and no kernel trace, so nothing shows a stall.";
    const auto spikes = std::ranges::count(report.intervals, true, &Interval::spike);
    if (spikes == 0) return "No interval stands out against the run's own baseline.";
    std::string sentence =
        fmt::format("{} of {} {} against the run's own baseline", spikes,
                    counted(report.intervals.size(), "interval"), spikes == 1 ? "is a spike" : "are spikes");
    if (report.knows_checkpoints()) {
        sentence +=
            fmt::format(": {} in a checkpoint's write phase, {} in a sync phase, {} outside any checkpoint",
                        report.spikes_in(CheckpointPhase::write), report.spikes_in(CheckpointPhase::sync),
                        report.spikes_in(CheckpointPhase::none));
    }
    return sentence + ". Without a kernel trace the cause is unknown.";
}

std::string verdict_without_waits(const Report& report) {
    if (!report.metadata.victims.empty())
        return "No process that --pid, --comm or --cgroup selects waited on this file system; others may "
               "have.";
    if (report.lost_events > 0) return "Nothing was seen to wait on this file system, but events were lost.";
    return "Nothing waited on this file system, so the kernel's writeback is not the cause of any delay.";
}

std::string verdict_of(const Report& report) {
    if (report.load && report.intervals.empty() && !report.load_source.empty())
        return "A summary gives only the run's totals, so it cannot show a spike.";
    if (!report.metadata.traced) return untraced_verdict(report);
    const std::string threshold = format_ms(to_ms(report.metadata.slower_than));
    std::string verdict;
    if (report.waited_ms <= 0) {
        verdict = verdict_without_waits(report);
    } else if (report.short_waits_prevail) {
        verdict = (report.stall_count == 0 ? fmt::format("No call took longer than {}. ", threshold) : "") +
                  shares_sentence(report.waited_by_cause, report.waited_ms,
                                  fmt::format("the {} of waiting", format_ms(report.waited_ms)));
    } else {
        verdict = shares_sentence(report.stalled_by_cause, report.stalled_ms,
                                  fmt::format("the {} lost in {}", format_ms(report.stalled_ms),
                                              counted(report.stall_count, "stall")));
    }
    if (report.waited_ms > 0 && !report.metadata.victims.empty())
        verdict += " Only the selected processes' waits are counted.";
    const auto elsewhere = std::ranges::count_if(report.intervals, [](const Interval& each) {
        return each.spike && each.load && !each.culprit && !each.partly_seen;
    });
    if (elsewhere == 0) return verdict;
    const std::string pause = fmt::format(
        "In {} the load was held up, but not on the file system: the kernel's writeback is not the cause "
        "there, so look inside the application.",
        counted(elsewhere, "interval"));
    const bool only_pauses = std::ranges::none_of(
        report.intervals, [](const Interval& each) { return each.load && each.culprit; });
    return only_pauses ? pause + " " + verdict : verdict + " " + pause;
}

}  // namespace

void add_verdict(Report& report) {
    // Throttling can cost seconds in pauses that are each too short to be a stall.
    constexpr Cause writeback = Cause::kernel_writeback;
    const double throttled_ms = report.waited_by_cause[writeback] - report.stalled_by_cause[writeback];
    report.short_waits_prevail = report.waited_ms > 0 && (report.stall_count == 0 ||
                                                          throttled_ms > std::max(report.stalled_ms, 100.0));
    report.verdict = verdict_of(report);
}

}  // namespace wbt
