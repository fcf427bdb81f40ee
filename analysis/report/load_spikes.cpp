#include "analysis/report/load_spikes.h"

#include <cmath>

#include "analysis/report/crews.h"

namespace wbt {
namespace {

enum LoadFigure : std::uint8_t { load_level, load_tps, load_mean, load_stddev, load_p95, load_p99, load_max };

// A figure stands out when it passes both the factor and the margin over what is usual. The margin keeps a
// fast load's jitter out, and a figure that jitters more needs more of both.
struct Excess {
    LoadFigure figure;
    double factor, margin_ms;
};
constexpr std::array<Excess, 5> excesses{{{load_mean, 3, 5},
                                          {load_stddev, 8, 10},
                                          {load_p95, 5, 20},
                                          {load_p99, 5, noticeable_ms},
                                          {load_max, 5, noticeable_ms}}};
// With no usual to go by, a figure must reach this.
constexpr double blind_ms = 1000;

// Of random arrivals: with 5 expected, none come 1 time in 150; with 40, under 40% come 1 time in 100,000.
constexpr double expected_for_silence = 5, expected_for_collapse = 40, collapse_factor = 2.5;

// No latency is below the mean of the latencies weighted by themselves.
double size_biased(double mean, double stddev) {
    return mean > 0 ? mean + stddev * stddev / mean : 0;
}

// It takes the transactions to be of two kinds, the usual and the delayed.
void estimate_harm(const LoadSample& load, const Usual::Figures& now, const Usual::Figures& usual,
                   LoadSpike& spike) {
    const auto excess = [&](LoadFigure figure) {
        return std::fmax(now[figure] - std::fmax(usual[figure], 0), 0);
    };
    spike.mean_excess_ms = excess(load_mean);
    const double spread = excess(load_stddev);
    const double delay = std::min(size_biased(std::max(spike.mean_excess_ms, 0.01), spread),
                                  spike.mean_excess_ms + spread * std::sqrt(load.transactions));
    const double delayed_share = delay > 0 ? spike.mean_excess_ms / delay : 0;
    spike.is_even = delayed_share >= 0.5;
    spike.delay_ms = std::max({delay, excess(load_p95), excess(load_p99), excess(load_max)});
    // Slight delays cost clients their whole time only as far as they get less done.
    const double lost_throughput = std::fmax(1 - now[load_tps] / usual[load_tps], 0);
    const double cost = std::min(std::max(delay / (2 * noticeable_ms), lost_throughput), 1.0);
    spike.harm_ms = std::max(
        {spike.harm_ms, spike.delay_ms, delayed_share * cost * to_ms(load.duration), 2 * excess(load_p95)});
}

}  // namespace

Usual::Figures figures_of(const LoadSample& load) {
    Usual::Figures figures{};
    figures.fill(NAN);
    if (load.duration > 0) figures[load_tps] = load.transactions / to_seconds(load.duration);
    if (load.transactions <= 0) return figures;
    const Latency& latency = load.latency;
    figures[load_mean] = latency.mean.value_or(NAN);
    figures[load_stddev] = latency.stddev.value_or(NAN);
    figures[load_p95] = latency.p95.value_or(NAN);
    figures[load_p99] = latency.p99.value_or(NAN);
    figures[load_max] = latency.max.value_or(NAN);
    figures[load_level] = latency.mean.value_or(
        latency.p95.value_or(latency.p99.value_or(latency.max.value_or(1000 / figures[load_tps]))));
    // Its own backlog is in every latency, and is no spike.
    if (load.is_overloaded) {
        for (const LoadFigure figure : {load_level, load_mean, load_p95, load_p99, load_max})
            figures[figure] -= std::min(load.lag_ms.value_or(0), figures[figure]);
    }
    return figures;
}

double usual_worst_ms(const Usual::Figures& usual) {
    constexpr double deviations = 6;
    if (!std::isnan(usual[load_max])) return usual[load_max];
    return std::fmax(std::fmax(usual[load_mean] + deviations * usual[load_stddev], 0),
                     2 * std::fmax(usual[load_p95], usual[load_p99]));
}

double worst_latency(const LoadSample& load) {
    const Latency& latency = load.latency;
    return std::max({latency.max.value_or(size_biased(latency.mean.value_or(0), latency.stddev.value_or(0))),
                     latency.p99.value_or(0), latency.p95.value_or(0), load.oldest_waiting_ms.value_or(0)});
}

bool dips(const LoadSample& load, const Usual::Figures& usual) {
    const double expected = usual[load_tps] * to_seconds(load.duration);
    return expected >= 2 * expected_for_silence && load.transactions < expected / 2;
}

std::optional<LoadSpike> spike_in(const LoadSample& load, const std::optional<Usual::Figures>& usual) {
    const double length_ms = to_ms(load.duration);
    const double expected = usual ? (*usual)[load_tps] * to_seconds(load.duration) : NAN;
    if (load.transactions == 0) {
        // A light load has seconds in which nothing arrives. One that has never completed anything is hung.
        const double waited_ms =
            load.oldest_waiting_ms.value_or(expected < expected_for_silence ? 0 : length_ms);
        if (waited_ms < 2 * noticeable_ms) return std::nullopt;
        return LoadSpike{
            .harm_ms = waited_ms, .delay_ms = waited_ms, .mean_excess_ms = waited_ms, .is_even = true};
    }

    LoadSpike spike;
    // A source that times each transaction shows any stall in its latency, and may be offered less load.
    const bool collapsed = !load.latency.max && expected >= expected_for_collapse &&
                           load.transactions < expected / collapse_factor;
    if (collapsed) spike.harm_ms = length_ms * (1 - load.transactions / expected);

    Usual::Figures now = figures_of(load);
    now[load_max] = std::fmax(now[load_max], load.oldest_waiting_ms.value_or(NAN));
    const bool stands_out = std::ranges::any_of(excesses, [&](const Excess& excess) {
        const double before = usual ? (*usual)[excess.figure] : NAN;
        return now[excess.figure] >
               (std::isnan(before) ? blind_ms : std::max(excess.factor * before, before + excess.margin_ms));
    });
    if (!collapsed && !stands_out) return std::nullopt;
    estimate_harm(load, now, usual.value_or(Usual::Figures{}), spike);
    return spike;
}

}  // namespace wbt
