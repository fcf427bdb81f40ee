#include "analysis/output/phrases.h"

#include <fmt/core.h>

#include <cmath>

#include "analysis/servers/profile.h"

namespace wbt {

std::vector<const Incident*> worst_incidents(const Report& report, std::size_t limit) {
    std::vector<const Incident*> shown;
    for (const Incident& incident : report.incidents) shown.push_back(&incident);
    std::ranges::stable_sort(shown, std::greater{}, [](const Incident* each) {
        return std::pair(each->storage == true, each->worst_ms);
    });
    shown.resize(std::min(shown.size(), limit));
    return shown;
}

std::vector<const Incident*> worst_incidents_in_order(const Report& report, std::size_t limit) {
    std::vector<const Incident*> shown = worst_incidents(report, limit);
    std::ranges::sort(shown);
    return shown;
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

std::vector<std::string> finding_sentences(const Report& report, bool grave) {
    std::vector<Finding> findings = report.findings;
    std::ranges::stable_sort(findings, std::greater{}, &Finding::is_write_error);
    std::vector<std::string> sentences;
    for (const Finding& finding : findings) {
        if (finding.is_grave() != grave) continue;
        std::string& sentence = sentences.emplace_back(finding.meaning);
        if (!finding.site) continue;
        sentence +=
            fmt::format(" ({} in {} at {}{})", process_words(*finding.site->process),
                        call_words(report.metadata, *finding.site), moment_words(report, finding.first_s),
                        finding.count > 1 ? fmt::format("; {} times in all", finding.count) : "");
    }
    return sentences;
}

std::string latency_gap_words(const Report& report) {
    double latency_ms = report.load ? report.load->latency.max.value_or(0) : 0;
    for (const Incident& incident : report.incidents) latency_ms = std::max(latency_ms, incident.worst_ms);
    const Servers servers(report.metadata);
    const auto felt =
        std::ranges::find_if(report.stalls, [&](const Stall& one) { return servers.is_felt(*one.site); });
    return report.load && felt != report.stalls.end() ? latency_gap_words(felt->duration_ms, latency_ms) : "";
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
