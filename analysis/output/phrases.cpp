#include "analysis/output/phrases.h"

#include <fmt/core.h>

#include <cmath>

#include "analysis/base/dates.h"
#include "analysis/output/log_words.h"

namespace wbt {

std::string cgroup_words(const Process& process) {
    const CgroupOwner owner = owner_of_cgroup(process.cgroup);
    const std::string& container = process.container_name.empty() ? owner.container : process.container_name;
    if (!process.pod.empty()) return container.empty() ? "" : fmt::format(" (container {})", container);
    if (!container.empty()) return " in container " + container;
    if (!owner.unit.empty()) return " in " + owner.unit;
    return process.cgroup.size() > 1 ? " in cgroup " + process.cgroup : "";
}

std::vector<Episode> worst_episodes(const Report& report, std::size_t limit) {
    std::vector<Episode> episodes = report.episodes;
    std::ranges::stable_sort(episodes, std::greater{}, &Episode::worst_ms);
    episodes.resize(std::min(episodes.size(), limit));
    return episodes;
}

std::vector<const Incident*> worst_incidents(const Report& report, std::size_t limit) {
    std::vector<const Incident*> shown;
    for (const Incident& incident : report.incidents) shown.push_back(&incident);
    std::ranges::stable_sort(shown, std::greater{}, [](const Incident* each) {
        return std::pair(each->storage == true, each->worst_ms);
    });
    shown.resize(std::min(shown.size(), limit));
    std::ranges::sort(shown, {}, &Incident::start_s);
    return shown;
}

std::vector<const Incident*> told_incidents(const Report& report, std::size_t limit) {
    const bool has_more_to_say = report.metadata.traced || report.outcome == RunOutcome::stalled;
    return worst_incidents(report, has_more_to_say ? limit : 0);
}

std::vector<Checkpoint> worst_checkpoints(const Report& report, std::size_t limit) {
    std::vector<Checkpoint> shown = report.checkpoints;
    const auto harm = [](const Checkpoint& each) {
        return std::pair(each.commit_stall_ms, (each.knows_sync ? each.sync_s : 0) + each.outside_phases_s());
    };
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

std::string wall_clock_words(const Metadata& metadata, double time_s) {
    return metadata.start_unix == 0 ? "" : format_date(metadata.start_unix + std::llround(time_s * second));
}

std::string incident_words(const Report& report, const Incident& incident) {
    const std::string span = fmt::format("{:.1f} to {:.1f} s", incident.start_s, incident.end_s);
    const std::string date = date_words(report, incident.start_s);
    const std::string when = date.empty() ? span : fmt::format("{} ({})", date, span);
    return incident.worst_ms > 0 ? when + ": the longest wait was " + format_ms(incident.worst_ms) : when;
}

std::vector<std::string> cap_sentences(const Report& report) {
    std::vector<std::string> sentences;
    for (const DiskTotals& disk : report.disks) {
        if (!disk.cap_bytes_per_s && !disk.cap_requests_per_s) continue;
        sentences.push_back(fmt::format(
            "{} is capped at about {}. Its pauses are put down to those who spent that allowance.", disk.name,
            disk.cap_bytes_per_s ? format_bytes(static_cast<std::uint64_t>(*disk.cap_bytes_per_s)) + "/s"
                                 : count_words(std::round(*disk.cap_requests_per_s)) + " requests a second"));
    }
    return sentences;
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
