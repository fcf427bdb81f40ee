// The verdict where there is no kernel trace, but only a load or logs.
#include <fmt/core.h>

#include "analysis/report/conclusions.h"
#include "analysis/report/notices.h"
#include "analysis/report/words.h"

namespace wbt {
namespace {

// A checkpoint that takes this long over anything but its paced writes is worth a sentence.
constexpr double long_phase_s = 1;

// "the etcd log"
std::string log_name(const Report& report) {
    const auto& servers = report.logs.figures;
    const Profile* profile = servers.size() == 1 ? profile_named(servers.begin()->first) : nullptr;
    return profile ? fmt::format("the {} log", profile->title) : "the server's log";
}

std::string reported_words(const Report& report) {
    const auto reported = std::ranges::count(report.incidents, std::optional(true), &Incident::storage);
    const auto open = std::ssize(report.incidents) - reported;
    return fmt::format(
        "{} reports slow storage in {}. {}.{} Without a kernel trace, who caused it is "
        "unknown.",
        log_name(report), counted(report.incident_count - open, "incident"),
        notice_words(report.logs.kinds.at(0)),
        open > 0 ? fmt::format(" It says nothing of {} more in the load.", open) : "");
}

// Each sentence starts in lower case, and the most telling comes first.
std::vector<std::string> checkpoint_sentences(const Report& report) {
    std::vector<std::string> sentences;
    if (report.checkpoints.empty()) return sentences;
    const Checkpoint& idlest =
        *std::ranges::max_element(report.checkpoints, {}, &Checkpoint::outside_phases_s);
    const Checkpoint& slowest = *std::ranges::max_element(
        report.checkpoints, {}, [](const Checkpoint& one) { return one.knows_sync ? one.sync_s : 0; });
    if (idlest.outside_phases_s() >= long_phase_s) {
        sentences.push_back(fmt::format(
            "a checkpoint took {:.1f} s, {} of it outside its write and sync phases: it was waiting for "
            "transactions, or removing files.",
            idlest.end_s - idlest.start_s, format_ms(idlest.outside_phases_s() * 1000)));
    }
    if (slowest.knows_sync && slowest.sync_s >= long_phase_s) {
        const std::string sentence =
            fmt::format("a checkpoint's sync phase took {}, which is long enough to have held up commits.",
                        format_ms(slowest.sync_s * 1000));
        sentences.insert(slowest.sync_s > idlest.outside_phases_s() ? sentences.begin() : sentences.end(),
                         sentence);
    }
    return sentences;
}

std::string logs_alone_words(const Report& report) {
    std::vector<std::string> sentences = checkpoint_sentences(report);
    for (const LogNotice& kind : report.logs.kinds) {
        if (kind.kind == "frequent_checkpoints") {
            const double apart_ms = kind.total_ms / static_cast<double>(kind.count);
            const auto forced = std::ranges::count_if(report.checkpoints, &Checkpoint::is_forced_by_log);
            sentences.push_back(fmt::format(
                "checkpoints came too frequently{}{}.",
                apart_ms > 0 ? ", " + format_ms(apart_ms) + " apart" : "",
                forced > 0 ? fmt::format("; {} of {} were forced by WAL", forced, report.checkpoints.size())
                           : ""));
        }
    }
    sentences.emplace_back(
        sentences.empty() ? log_name(report) + " reports no slow storage, but it would not show every stall."
                          : "only a load or a kernel trace would show whether clients were held up.");
    std::string words;
    for (std::string& sentence : sentences) {
        if (!words.empty()) sentence[0] = static_cast<char>(std::toupper(sentence[0]));
        words += (words.empty() ? "" : " ") + sentence;
    }
    return words;
}

std::string sync_test_words(const Latency& syncs) {
    // What etcd's documentation asks of a disk, and what this test is usually run for.
    constexpr double etcd_p99_ms = 10;
    std::string figures;
    for (const auto& [name, ms] : {std::pair{"mean", syncs.mean},
                                   {"p50", syncs.p50},
                                   {"p99", syncs.p99},
                                   {"p99.9", syncs.p999},
                                   {"max", syncs.max}}) {
        if (ms) figures += fmt::format("{}{} {}", figures.empty() ? "" : ", ", name, format_ms(*ms));
    }
    const std::string for_etcd = syncs.p99 ? fmt::format(" That p99 is {} the 10 ms that etcd asks for.",
                                                         *syncs.p99 < etcd_p99_ms ? "within" : "over")
                                           : "";
    return fmt::format("fio's syncs took: {}.{} A summary cannot show when or why they were slow.", figures,
                       for_etcd);
}

std::string load_words(const Report& report) {
    if (report.intervals.empty()) return "a summary gives only the run's totals, so it cannot show a spike.";
    const auto spikes = std::ranges::count(report.intervals, true, &Interval::spike);
    if (spikes == 0)
        return "no interval stands out against the run's own baseline, but there is no kernel trace.";
    std::string words = harm_sentence(report) + " Without a kernel trace the cause is unknown.";
    if (!report.knows_checkpoints()) return words;
    return words +
           fmt::format(
               " Of {}: {} in a checkpoint's write phase, {} in a sync phase, {} outside any checkpoint.",
               counted(spikes, "slow interval"), report.spikes_in(CheckpointPhase::write),
               report.spikes_in(CheckpointPhase::sync), report.spikes_in(CheckpointPhase::none));
}

}  // namespace

std::string overload_words(const Report& report) {
    const auto last = std::find_if(
        report.intervals.rbegin(), report.intervals.rend(),
        [](const Interval& one) { return one.load && one.load->is_overloaded && one.load->lag_ms; });
    if (last == report.intervals.rend()) return {};
    return fmt::format("the server cannot keep the rate that the load asks for: the lag grows evenly, to {}",
                       format_ms(*last->load->lag_ms));
}

std::string untraced_verdict(const Report& report) {
    if (report.outcome == RunOutcome::stalled) return "Stalled: " + reported_words(report);
    if (report.logs.sync_ms) return "Unknown: " + sync_test_words(*report.logs.sync_ms);
    if (!report.load && (!report.checkpoints.empty() || !report.logs.figures.empty()))
        return "Unknown: " + logs_alone_words(report);
    if (!report.load) return "Unknown: there is no load and no kernel trace, so nothing shows a stall.";
    const std::string overload = overload_words(report);
    return "Unknown: " + (overload.empty() ? "" : overload + ". Apart from that, ") + load_words(report);
}

}  // namespace wbt
