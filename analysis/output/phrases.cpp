#include "analysis/output/phrases.h"

#include <fmt/core.h>

#include <cmath>

namespace wbt {

std::vector<Episode> worst_episodes(const Report& report, std::size_t limit) {
    std::vector<Episode> episodes = report.episodes;
    std::ranges::stable_sort(episodes, std::greater{}, &Episode::worst_ms);
    episodes.resize(std::min(episodes.size(), limit));
    return episodes;
}

std::vector<Checkpoint> worst_checkpoints(const Report& report, std::size_t limit) {
    std::vector<Checkpoint> shown = report.checkpoints;
    const auto harm = [](const Checkpoint& each) { return std::pair(each.commit_stall_ms, each.sync_s); };
    std::ranges::stable_sort(shown, std::greater{}, harm);
    shown.resize(std::min(shown.size(), limit));
    std::ranges::sort(shown, {}, &Checkpoint::start_s);
    return shown;
}

Settings settings_of(const Report& report) {
    Settings settings = shown_settings(report.metadata);
    if (!report.load_source.empty()) settings["load.source"] = report.load_source;
    return settings;
}

std::string culprit_words(const Report& report, const Interval& spike) {
    if (spike.culprit) return cause_words(*spike.culprit->origin);
    if (!report.metadata.traced) return "cause not traced";
    return spike.partly_seen ? "not explained by the waits that were counted"
                             : "not explained by waiting on the file system";
}

std::string phase_words(const Report& report, const Interval& spike) {
    if (spike.phase != CheckpointPhase::none) return fmt::format("checkpoint {} phase", name_of(spike.phase));
    return report.knows_checkpoints() ? "outside any checkpoint" : "";
}

std::string time_words(const Report& report, const Episode& episode) {
    const auto tenths = [&](std::size_t index) {
        return std::round(report.intervals[index].end_s * 10) / 10;
    };
    if (episode.first == episode.last) return fmt::format("{} s", tenths(episode.last));
    return fmt::format("{}–{} s", tenths(episode.first), tenths(episode.last));
}

std::string waits_words(const Stall& stall, double least_share) {
    std::string words;
    for (const WaitShare& wait : stall.waits) {
        if (wait.ms < least_share * stall.duration_ms) break;
        words += fmt::format("{}{} {}", words.empty() ? "" : ", ", traits_of(wait.kind).label,
                             percent_words(wait.ms, stall.duration_ms));
    }
    return words;
}

std::string in_colour(std::string_view text, Cause cause, const TextStyle& style) {
    constexpr PerCause<int> palette{244, 166, 32, 36, 74, 175, 178, 220};
    if (!style.colour || cause == Cause::cpu) return std::string(text);
    return fmt::format("\x1b[38;5;{}m{}\x1b[0m", palette[cause], text);
}

}  // namespace wbt
