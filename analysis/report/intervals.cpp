#include "analysis/report/intervals.h"

#include <bit>
#include <numeric>

#include "analysis/report/parts.h"

namespace wbt {
namespace {

// A recorder is never silent, so a longer gap is damage, and is kept as one interval.
constexpr Micros longest_gap_in_seconds = 60 * second;

void add_heat(HeatColumn& column, const Histogram& histogram) {
    for (const Histogram::Bucket& bucket : histogram.buckets) {
        const auto steps = static_cast<std::uint64_t>(Histogram::middle_ms(bucket.index) * 1000 / 16);
        column[std::min<std::size_t>(std::bit_width(steps), column.size() - 1)] += bucket.count;
    }
}

// A job's files are joined as a culprit's are.
std::vector<Sender> senders_of(const Debts& traffic) {
    constexpr std::size_t most_senders = 5;
    std::vector<Sender> senders;
    for (const Part& job : culprits_of(traffic)) {
        if (senders.size() < most_senders) senders.push_back({job.origin, job.ms * millisecond});
    }
    return senders;
}

void merge(OpenInterval& into, const OpenInterval& later) {
    into.span.to = later.span.to;
    into.blame.add(later.blame);
    into.files.add(later.files);
    into.traffic.add(later.traffic);
    into.crews.merge(later.crews);
    into.syncs.merge(later.syncs);
    into.strain.merge(later.strain);
    Interval& facts = into.facts;
    facts.rested_s += later.facts.rested_s;
    facts.syncs += later.facts.syncs;
    facts.flushes += later.facts.flushes;
    facts.longest_stall_ms = std::max(facts.longest_stall_ms, later.facts.longest_stall_ms);
    facts.ongoing_ms = later.facts.ongoing_ms;
    facts.partly_seen |= later.facts.partly_seen;
    for (std::size_t cause = 0; cause < cause_count; ++cause)
        facts.disk_bytes[cause] += later.facts.disk_bytes[cause];
    if (later.facts.dirty) facts.dirty = later.facts.dirty;
}

}  // namespace

void Peaks::add(const Interval& interval, double seconds) {
    const auto bytes = std::accumulate(interval.disk_bytes.begin(), interval.disk_bytes.end(), 0.0);
    bytes_per_s = std::max(bytes_per_s, bytes / std::max(seconds, 1.0));
    writeback_bytes = std::max(writeback_bytes, interval.disk_bytes[Cause::kernel_writeback]);
    if (interval.dirty && (!dirtiest || interval.dirty->dirty > dirtiest->dirty)) dirtiest = interval.dirty;
}

void Intervals::advance(Micros time) {
    if (!traced_) return;
    if (list.empty()) list.push_back({{start_, start_ + second}});
    while (time > list.back().span.to) {
        const Micros from = list.back().span.to;
        const Micros gap = time - from;
        list.push_back({{from, from + (gap > longest_gap_in_seconds ? gap - gap % second : second)}});
    }
}

void Intervals::add(const LoadSample& sample) {
    const Micros from = std::max(sample.time - sample.duration, start_);
    advance(sample.time);
    if (!traced_) {
        const Micros free_from = list.empty() ? from : std::max(from, list.back().span.to);
        if (free_from >= sample.time) return;
        list.push_back({{free_from, sample.time}});
    }
    if (list.back().facts.load || sample.time <= list.back().span.from) return;
    list.back().span.to = sample.time;
    // The seconds that were cut while the sample was still to come are its interval.
    while (list.size() > 1 && !list.end()[-2].facts.load &&
           list.end()[-2].span.to > from + 100 * millisecond) {
        merge(list.end()[-2], list.back());
        list.pop_back();
    }
    Interval& facts = list.back().facts;
    facts.load = sample;
    facts.load->histogram = {};
    if (sample.histogram.count > 0) {
        facts.load->latency = latency_of(sample.histogram);
        facts.heat = {};
        add_heat(facts.heat, sample.histogram);
    }
}

void Intervals::finish(Micros time) {
    if (list.empty() || list.back().facts.load) return;
    list.back().span.to = std::max(time, list.back().span.from);
    // A sliver at the end would have rates that mean nothing.
    if (list.size() > 1 && list.back().span.length() < 100 * millisecond) {
        merge(list.end()[-2], list.back());
        list.pop_back();
        if (list.back().facts.load) list.back().span.to = list.back().facts.load->time;
    }
}

OpenInterval* Intervals::at(Micros time) {
    if (list.empty() || time > list.back().span.to) return nullptr;
    if (time > list.back().span.from) return &list.back();
    const auto interval =
        std::ranges::lower_bound(list, time, {}, [](const OpenInterval& each) { return each.span.to; });
    return time > interval->span.from ? &*interval : nullptr;
}

Micros Intervals::boundary_after(Micros time) const {
    if (list.empty() || time >= list.back().span.to) return INT64_MAX;
    if (time >= list.back().span.from) return list.back().span.to;
    if (time < list.front().span.from) return list.front().span.from;
    return std::ranges::upper_bound(list, time, {}, [](const OpenInterval& each) { return each.span.to; })
        ->span.to;
}

Interval Intervals::close(OpenInterval interval) const {
    Interval closed = std::move(interval.facts);
    closed.sync_ms = latency_of(interval.syncs);
    if (closed.heat == HeatColumn{}) add_heat(closed.heat, interval.syncs);
    closed.start_s = to_seconds(interval.span.from - start_);
    closed.end_s = to_seconds(interval.span.to - start_);
    closed.blame = parts_of(interval.blame);
    closed.waited_ms = interval.blame.total() / millisecond;
    for (Part& part : closed.blame) part.bytes = 0;  // each waiter's blame holds the same ones
    closed.senders = senders_of(interval.traffic);
    for (const Crew& crew : interval.crews.all()) {
        if (crew.name.audience != Audience::neighbour)
            closed.felt_stall_ms = std::max(closed.felt_stall_ms, crew.longest_ms);
    }
    return closed;
}

}  // namespace wbt
