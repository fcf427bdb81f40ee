#include "userspace/watch/saver.h"

#include <fmt/core.h>

#include "analysis/report/words.h"

namespace wbt::watch {
namespace {

std::string stall_words(const Metadata& metadata, const Stall& stall) {
    return fmt::format("{} {} {} {}{}", task_words(*stall.site->process, stall.site->task),
                       call_words(metadata, *stall.site), stall.unfinished ? "has so far taken" : "took",
                       format_ms(stall.duration_ms), blame_words(metadata, stall.blame));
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
    const double recent_s = to_seconds(capture.snapshot.end - metadata.start - 2 * second);
    const auto consider = [&](const Stall& stall) {
        const bool is_new = stall.start_s + stall.duration_ms / 1000 >= recent_s &&
                            stall.duration_ms >= to_ms(capture.threshold);
        if (stall.site->process->pid == metadata.recorder_pid || !(on_signal || is_new)) return;
        if (!worst || (on_signal ? stall.duration_ms > worst->duration_ms : is_worse(stall, *worst)))
            worst = stall;
    };
    const auto reading =
        read_entries([&](const ReportOptions& options) { return capture.snapshot.analyse(options); },
                     {.on_stall = consider});
    const std::string verdict = reading ? std::string(reading->report.verdict) : reading.error().message;
    if (on_signal) return {worst ? verdict + " The longest: " + stall_words(metadata, *worst) : verdict};

    Caption caption{worst ? stall_words(metadata, *worst) : verdict};
    if (!reading) return caption;
    const Entry* harm = nullptr;
    for (const Entry& entry : reading->entries) {
        if (reading->counts(entry)) caption.entries.push_back(entry);
        if (entry.span.to > capture.new_since && (harm == nullptr || entry.held_ms > harm->held_ms))
            harm = &entry;
    }
    if (worst && !waits_for_itself(*worst)) return caption;
    if (harm != nullptr) caption.line = harm->summary;
    if (!worst && harm == nullptr && reading->report.outcome == RunOutcome::healthy)
        caption.line =
            "clients were slower than is usual for them, though not than in the rest of this trace";
    caption.routine =
        worst && harm == nullptr && !capture.held_up && reading->report.outcome != RunOutcome::failing;
    return caption;
}

}  // namespace wbt::watch
