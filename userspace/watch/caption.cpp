#include "userspace/watch/saver.h"

#include <fmt/core.h>

#include "analysis/report/words.h"

namespace wbt::watch {
namespace {

bool is_recorder(const Metadata& metadata, const ProcessRef& process) {
    return process && process->pid == metadata.recorder_pid;
}

std::string stall_words(const Metadata& metadata, const Stall& stall) {
    std::string line = fmt::format(
        "{} {} {} {}", task_words(*stall.site->process, stall.site->task), call_words(metadata, *stall.site),
        stall.unfinished ? "has so far taken" : "took", format_ms(stall.duration_ms));
    std::string_view separator = ": ";
    for (const Part& part : stall.blame) {
        if (&part != &stall.blame[0] && part.ms < stall.duration_ms / 5) break;
        const std::string source = source_words(metadata, part);
        line += fmt::format("{}{} {}{}{}{}", std::exchange(separator, "; "),
                            percent_words(part.ms, stall.duration_ms), cause_words(*part.origin),
                            source.empty() ? "" : ", ", source,
                            is_recorder(metadata, part.origin->process) ? " (this recorder itself)" : "");
    }
    return line;
}

bool waits_for_itself(const Stall& stall) {
    double own_ms = 0;
    for (const Part& part : stall.blame) own_ms += part.is_own_flush() ? part.ms : 0;
    return own_ms > stall.duration_ms / 2;
}

}  // namespace

bool is_worse(const Stall& stall, const Stall& other) {
    return std::pair(!waits_for_itself(stall), stall.duration_ms) >
           std::pair(!waits_for_itself(other), other.duration_ms);
}

Caption caption_of(const Capture& capture) {
    const Metadata& metadata = capture.snapshot.metadata;
    const bool on_signal = capture.trigger == "signal";
    // The live analysis has not reported the stalls that were in progress, or had only just ended.
    std::optional<Stall> worst = capture.stall;
    const double recent_s = to_seconds(capture.snapshot.end - metadata.start - second);
    const auto consider = [&](const Stall& stall) {
        const bool is_new = stall.start_s + stall.duration_ms / 1000 >= recent_s &&
                            stall.duration_ms >= to_ms(capture.threshold);
        if (is_recorder(metadata, stall.site->process) || !(on_signal || is_new)) return;
        if (!worst || (on_signal ? stall.duration_ms > worst->duration_ms : is_worse(stall, *worst)))
            worst = stall;
    };
    const auto report =
        capture.snapshot.analyse({.keep_intervals = false, .keep_stalls = false, .on_stall = consider});
    const std::string summary = report ? report->verdict : report.error().message;
    if (!worst) return {summary};
    if (on_signal) return {summary + " The longest: " + stall_words(metadata, *worst)};
    return {stall_words(metadata, *worst), waits_for_itself(*worst)};
}

}  // namespace wbt::watch
