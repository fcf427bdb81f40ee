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

// A stalled transaction's latency counts in the interval where it ends, amid the rush that follows. A stall
// that spans several intervals is as long in each.
bool is_worse(const Interval& one, const Interval& other) {
    const auto harm = [](const Interval& each) {
        return std::tuple(-each.tps().value_or(INFINITY), worst_ms_of(each), each.waited_ms);
    };
    return harm(one) > harm(other);
}

// A trace holds the tool's time only within its line.
std::optional<double> own_second_of(const Interval& interval) {
    const auto line = interval.load ? ProgressParser().parse(interval.load->line) : std::nullopt;
    const bool differs = line && line->clock() == LogClock::relative &&
                         std::abs(to_seconds(line->time) - interval.end_s) >= 0.5;
    return differs ? std::optional(to_seconds(line->time)) : std::nullopt;
}

void link_incidents(Report& report) {
    for (std::size_t at = 0; at < report.episodes.size(); ++at) {
        const Interval& worst = report.intervals[report.episodes[at].worst];
        const auto index = report.incident_of(worst);
        if (!index) continue;
        Incident& incident = report.incidents[*index];
        if (!incident.episode || is_worse(worst, *report.worst_of(incident))) incident.episode = at;
    }
}

// A load that has gone silent may be hung.
bool is_calm_after(const Report& report, const Incident& incident) {
    const auto next = std::ranges::upper_bound(report.intervals, incident.end_s, {}, &Interval::end_s);
    if (next == report.intervals.end() || next->spike) return false;
    if (report.worst_of(incident) != nullptr && report.worst_of(incident)->load)
        return next->load && next->load->transactions > 0;
    return next->length_s() >= 0.9;
}

std::optional<double> usual_tps_of(const std::vector<Interval>& intervals) {
    std::vector<double> rates;
    for (const Interval& interval : intervals) {
        if (const auto tps = interval.tps(); tps && !interval.spike) rates.push_back(*tps);
    }
    if (rates.empty()) return std::nullopt;
    std::ranges::sort(rates);
    return rates[rates.size() / 2];
}

}  // namespace

void add_episodes(Report& report) {
    const std::vector<Interval>& intervals = report.intervals;
    for (std::size_t at = 0; at < intervals.size(); ++at) {
        if (!intervals[at].spike) continue;
        const auto incident = report.incident_of(intervals[at]);
        if (at == 0 || !continues(intervals[at - 1], intervals[at]) ||
            (incident && incident != report.incident_of(intervals[at - 1])))
            report.episodes.push_back({at, at, at});
        Episode& episode = report.episodes.back();
        episode.last = at;
        if (is_worse(intervals[at], intervals[episode.worst])) episode.worst = at;
        episode.worst_ms = std::max(episode.worst_ms, worst_ms_of(intervals[at]));
        episode.load_s = own_second_of(intervals[episode.worst]);
    }
    link_incidents(report);
    for (Incident& incident : report.incidents) incident.is_over = is_calm_after(report, incident);
    report.usual_tps = usual_tps_of(intervals);
}

}  // namespace wbt
