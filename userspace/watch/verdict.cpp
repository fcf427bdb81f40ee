#include "userspace/watch/verdict.h"

#include <fmt/core.h>

#include "analysis/report/words.h"

namespace wbt::watch {
namespace {

bool is_recorder(const Metadata& metadata, const ProcessRef& process) {
    return process && process->pid == metadata.recorder_pid;
}

std::string stall_words(const Metadata& metadata, const Stall& stall) {
    std::string line =
        fmt::format("{} {} {} {}", process_words(*stall.site->process), call_words(metadata, *stall.site),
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

}  // namespace

std::string verdict_of(const Capture& capture) {
    const Metadata& metadata = capture.snapshot.metadata;
    if (capture.stall) return stall_words(metadata, *capture.stall);

    const bool on_signal = capture.trigger == "signal";
    std::optional<Stall> longest;
    const auto keep_longest = [&](const Stall& stall) {
        if (is_recorder(metadata, stall.site->process) || !(on_signal || stall.unfinished)) return;
        if (!longest || stall.duration_ms > longest->duration_ms) longest = stall;
    };
    const auto report = capture.snapshot.analyse({.keep_history = false, .on_stall = keep_longest});
    if (!report) return report.error().message;
    if (!longest) return report->verdict;
    return (on_signal ? report->verdict + " The longest: " : "") + stall_words(metadata, *longest);
}

}  // namespace wbt::watch
