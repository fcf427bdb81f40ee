#include "analysis/output/episodes.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "analysis/report/words.h"

namespace wbt {
namespace {

double worst_ms_of(const Interval& interval) {
    if (!interval.load) return std::max(interval.longest_stall_ms, interval.ongoing_ms);
    const LoadSample& load = *interval.load;
    // When nothing completed, something took at least the whole interval.
    const double silent_ms = load.transactions == 0 ? to_ms(load.duration) : 0;
    return std::max({interval.felt_stall_ms, silent_ms, load.latency.max.value_or(0),
                     load.latency.p99.value_or(0), load.latency.p95.value_or(0),
                     load.latency.mean.value_or(0)});
}

bool continues(const Interval& earlier, const Interval& later) {
    if (!earlier.spike || earlier.phase.empty() != later.phase.empty()) return false;
    if (!earlier.culprit || !later.culprit) return !earlier.culprit && !later.culprit;
    return earlier.culprit->origin->cause == later.culprit->origin->cause;
}

// A stall that spans several intervals is as long in each; the one with most waiting stands for it.
bool is_worse(const Interval& one, const Interval& other) {
    return std::pair(worst_ms_of(one), one.waited_ms) > std::pair(worst_ms_of(other), other.waited_ms);
}

}  // namespace

std::vector<Episode> episodes_of(const Report& report) {
    std::vector<Episode> episodes;
    for (const Interval& interval : report.intervals) {
        if (!interval.spike) continue;
        if (episodes.empty() || !continues(*(&interval - 1), interval)) {
            episodes.push_back({.intervals = {&interval, 0}, .worst = &interval});
        }
        Episode& episode = episodes.back();
        episode.intervals = {episode.intervals.data(), &interval + 1};
        if (is_worse(interval, *episode.worst)) episode.worst = &interval;
        episode.worst_ms = worst_ms_of(*episode.worst);
    }
    return episodes;
}

std::vector<Episode> worst_episodes(const Report& report, std::size_t limit) {
    std::vector<Episode> episodes = episodes_of(report);
    std::ranges::stable_sort(episodes, std::greater{}, &Episode::worst_ms);
    episodes.resize(std::min(episodes.size(), limit));
    return episodes;
}

std::string culprit_words(const Report& report, const Episode& episode) {
    if (episode.worst->culprit) return cause_words(*episode.worst->culprit->origin);
    if (!report.metadata.traced) return "cause not traced";
    return episode.worst->partly_seen ? "not explained by the waits that were counted"
                                      : "not explained by waiting on the file system";
}

std::string phase_words(const Report& report, const Episode& episode) {
    if (!episode.worst->phase.empty()) return fmt::format("checkpoint {} phase", episode.worst->phase);
    const bool known = !report.checkpoints.empty() || report.metadata.setting("logs.checkpoints") == "known";
    return known ? "outside any checkpoint" : "";
}

std::string time_words(const Episode& episode) {
    const auto tenths = [](const Interval& interval) { return std::round(interval.end_s * 10) / 10; };
    const double last = tenths(episode.intervals.back());
    if (episode.intervals.size() == 1) return fmt::format("{} s", last);
    return fmt::format("{}–{} s", tenths(episode.intervals.front()), last);
}

}  // namespace wbt
