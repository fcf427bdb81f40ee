#include "analysis/report/spikes.h"

#include <algorithm>
#include <functional>

#include "analysis/report/parts.h"

namespace wbt {
namespace {

using Figure = std::optional<double>;

// A figure stands out when it passes both the factor and the margin over what is usual. The margin keeps a
// fast load's jitter out, and a figure that jitters more needs more of both.
struct Excess {
    double factor, margin_ms;
};
constexpr Excess of_mean{3, 5}, of_stddev{8, 10}, of_p95{5, 20}, of_worst{5, noticeable_ms};
// With no usual to go by, a figure must pass its margin this many times.
constexpr double blind_factor = 50;

// The baseline's rank. A median would itself be a spike in a run that is half stalls.
constexpr double calm_rank = 0.3;
// Waiting this long in one interval is more than a single hiccup.
constexpr double beyond_doubt_ms = 2 * noticeable_ms;

// Of random arrivals: with 5 expected, none come 1 time in 150; with 40, under 40% come 1 time in 100,000.
constexpr double expected_for_silence = 5, expected_for_collapse = 40, collapse_factor = 2.5;

// Waiting explains a spike when it has grown and is a real share of it. A transaction makes several calls,
// so one stall need not be all of its latency. Sums are steadier than single stalls, and need less.
constexpr double stall_share = 1.0 / 4, stall_growth = 2, waiting_share = 1.0 / 5, waiting_growth = 1.5;
// A queue drains while new work arrives, so its last transaction can be somewhat later than its first.
constexpr double backlog_growth = 1.2;

// What the calmer intervals nearby show.
class Baseline {
  public:
    Baseline(std::span<const Interval> intervals, std::size_t index) : judged_(&intervals[index]) {
        const std::size_t first = index - std::min(index, baseline_reach);
        nearby_ = intervals.subspan(first, std::min(intervals.size(), index + baseline_reach + 1) - first);
    }

    template <class Read>
    Figure of(Read read, double rank = calm_rank) const {
        std::vector<double> values;
        for (const Interval& interval : nearby_) {
            if (const Figure value = &interval == judged_ ? std::nullopt : Figure(read(interval)))
                values.push_back(*value);
        }
        if (values.empty()) return std::nullopt;
        const auto chosen =
            values.begin() + static_cast<std::ptrdiff_t>(rank * static_cast<double>(values.size()));
        std::ranges::nth_element(values, chosen);
        return *chosen;
    }

    Figure latency(Figure Latency::*figure) const {
        return of([&](const Interval& each) {
            return each.load && each.load->transactions > 0 ? each.load->latency.*figure : std::nullopt;
        });
    }

  private:
    std::span<const Interval> nearby_;
    const Interval* judged_;
};

// The longest that a transaction is known to have taken or waited.
double worst_latency(const LoadSample& load) {
    const Latency& latency = load.latency;
    return std::max({latency.max.value_or(0), latency.p99.value_or(0), latency.p95.value_or(0),
                     latency.mean.value_or(0), latency.stddev.value_or(0),
                     load.oldest_waiting_ms.value_or(0)});
}

bool load_spikes(const Interval& interval, const Baseline& baseline) {
    const LoadSample& load = *interval.load;
    const double usual_count =
        baseline.of(std::mem_fn(&Interval::tps), 1 - calm_rank).value_or(0) * to_seconds(load.duration);
    const double oldest_ms = load.oldest_waiting_ms.value_or(0);
    // A light load has seconds in which nothing arrives.
    if (load.transactions == 0 &&
        (load.oldest_waiting_ms ? oldest_ms >= beyond_doubt_ms : usual_count >= expected_for_silence))
        return true;
    // A source that times each transaction shows any stall in its latency, and may be offered less load.
    if (!load.latency.max && usual_count >= expected_for_collapse &&
        load.transactions < usual_count / collapse_factor)
        return true;

    const auto stands_out = [&](Figure value, Figure Latency::*figure, Excess excess) {
        const auto [factor, margin_ms] = excess;
        if (!value || *value <= margin_ms) return false;
        // The first interval of a live run has nothing to be compared with.
        const Figure usual = baseline.latency(figure);
        return usual ? *value > std::max(factor * *usual, *usual + margin_ms)
                     : *value > blind_factor * margin_ms;
    };
    const Latency& latency = load.latency;
    return stands_out(latency.mean, &Latency::mean, of_mean) ||
           stands_out(latency.stddev, &Latency::stddev, of_stddev) ||
           stands_out(latency.p95, &Latency::p95, of_p95) ||
           stands_out(std::max(latency.max.value_or(0), oldest_ms), &Latency::max, of_worst);
}

bool waiting_spikes(const Interval& interval, const Baseline& baseline, double slower_than_ms) {
    if (interval.longest_stall_ms < slower_than_ms && interval.waited_ms < beyond_doubt_ms) return false;
    // Just before or after a load, what its background writers wait for is no more a spike than during it.
    if (interval.felt_stall_ms < slower_than_ms && baseline.of(std::mem_fn(&Interval::tps))) return false;
    const double usual_stall = baseline.of(std::mem_fn(&Interval::longest_stall_ms)).value_or(0);
    if (interval.longest_stall_ms > std::max({of_worst.factor * usual_stall, noticeable_ms, slower_than_ms}))
        return true;
    // Waiting behind oneself is a program being busy.
    const auto held_up = [](const Interval& each) {
        double ms = 0;
        for (const Part& part : each.blame) {
            const Cause cause = part.origin->cause;
            ms += cause == Cause::kernel_writeback || (!part.own && cause != Cause::journal) ? part.ms : 0;
        }
        return ms / std::max(each.length_s(), 1.0);
    };
    return held_up(interval) >
           of_mean.factor * baseline.of(held_up).value_or(0) + waiting_share * to_ms(second);
}

// Whether there was enough waiting on the file system to be the reason for a load's spike.
bool waiting_explains(const Interval& interval, const Baseline& baseline, double slower_than_ms) {
    const LoadSample& load = *interval.load;
    const double length_ms = to_ms(load.duration);
    const double to_explain = load.transactions > 0 ? std::min(worst_latency(load), length_ms) : length_ms;
    const double usual_stall = baseline.of(std::mem_fn(&Interval::felt_stall_ms)).value_or(0);
    if (interval.felt_stall_ms >=
        std::max({slower_than_ms, stall_share * to_explain, stall_growth * usual_stall}))
        return true;
    const double usual_waiting = baseline.of(std::mem_fn(&Interval::felt_ms)).value_or(0);
    return interval.felt_ms >= waiting_growth * usual_waiting + waiting_share * length_ms;
}

void name_culprit(Interval& interval, std::vector<Part> parts) {
    // Whoever flushes a large file waits for that too, but the news is who else did.
    double total = 0, own = 0;
    for (const Part& part : parts) total += part.ms, own += part.is_own_flush() ? part.ms : 0;
    if (total <= 0) return;
    const PerCause<double> by_cause = sum_by_cause(parts);
    const Cause top = largest_first(by_cause)[0];
    if (by_cause[top] - own > stall_share * total) std::erase_if(parts, std::mem_fn(&Part::is_own_flush));
    const auto culprit = std::ranges::find(parts, top, [](const Part& part) { return part.origin->cause; });
    if (culprit == parts.end()) return;
    const auto unweighted = std::ranges::find_if(interval.blame, [&](const Part& part) {
        return part.origin->key == culprit->origin->key && part.own == culprit->own;
    });
    interval.culprit = unweighted == interval.blame.end() ? *culprit : *unweighted;
    interval.culprit_share = by_cause[top] / total;
}

// Transactions that queued up during a stall finish late after it, and later still for as long as it goes on.
bool is_backlog_of(const Interval& interval, const Interval& previous, const Baseline& baseline,
                   double slower_than_ms) {
    if (!previous.culprit || !previous.load || interval.load->transactions <= 0) return false;
    const double usual_waiting = baseline.of(std::mem_fn(&Interval::felt_ms)).value_or(0);
    const double still_held_ms = interval.felt_stall_ms >= slower_than_ms
                                     ? std::max(interval.felt_stall_ms, interval.felt_ms - usual_waiting)
                                     : 0;
    return worst_latency(*interval.load) <=
           backlog_growth * std::max(worst_latency(*previous.load), previous.felt_stall_ms) + noticeable_ms +
               still_held_ms;
}

}  // namespace

void judge_spike(std::span<Interval> intervals, std::size_t index, Micros slower_than) {
    Interval& interval = intervals[index];
    const Baseline baseline(intervals, index);
    interval.spike = interval.load ? load_spikes(interval, baseline)
                                   : waiting_spikes(interval, baseline, to_ms(slower_than));
    if (interval.spike && (!interval.load || waiting_explains(interval, baseline, to_ms(slower_than)))) {
        // Without a load, anybody's stall makes a spike.
        const bool unfelt = !interval.load &&
                            interval.felt_stall_ms < std::min(interval.longest_stall_ms, to_ms(slower_than));
        name_culprit(interval, unfelt || (!interval.load && interval.felt_blame.empty())
                                   ? interval.blame
                                   : interval.felt_blame);
    } else if (interval.spike && index > 0 &&
               is_backlog_of(interval, intervals[index - 1], baseline, to_ms(slower_than))) {
        interval.culprit = intervals[index - 1].culprit;
        interval.culprit->inferred = true;
        interval.culprit_share = intervals[index - 1].culprit_share;
    }
    if (!interval.spike) interval.felt_blame = {};
}

}  // namespace wbt
