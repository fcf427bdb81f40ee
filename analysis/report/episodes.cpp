#include <cmath>

#include "analysis/import/progress_line.h"
#include "analysis/report/conclusions.h"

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
    if (!earlier.spike || (earlier.phase == CheckpointPhase::none) != (later.phase == CheckpointPhase::none))
        return false;
    if (!earlier.culprit || !later.culprit) return !earlier.culprit && !later.culprit;
    return earlier.culprit->origin->cause == later.culprit->origin->cause;
}

// A stall that spans several intervals is as long in each; the one with most waiting stands for it.
bool is_worse(const Interval& one, const Interval& other) {
    return std::pair(worst_ms_of(one), one.waited_ms) > std::pair(worst_ms_of(other), other.waited_ms);
}

// A trace holds the tool's time only within its line.
std::optional<double> own_second_of(const Interval& interval) {
    const auto line = interval.load ? ProgressParser().parse(interval.load->line) : std::nullopt;
    const bool differs = line && line->clock() == LogClock::relative &&
                         std::abs(to_seconds(line->time) - interval.end_s) >= 0.5;
    return differs ? std::optional(to_seconds(line->time)) : std::nullopt;
}

}  // namespace

void add_episodes(Report& report) {
    const std::vector<Interval>& intervals = report.intervals;
    for (std::size_t at = 0; at < intervals.size(); ++at) {
        if (!intervals[at].spike) continue;
        if (at == 0 || !continues(intervals[at - 1], intervals[at])) report.episodes.push_back({at, at, at});
        Episode& episode = report.episodes.back();
        episode.last = at;
        if (is_worse(intervals[at], intervals[episode.worst])) episode.worst = at;
        episode.worst_ms = worst_ms_of(intervals[episode.worst]);
        episode.load_s = own_second_of(intervals[episode.worst]);
    }
}

}  // namespace wbt
