#include "analysis/compare/judge.h"

#include <algorithm>
#include <cmath>
#include <functional>

#include "analysis/stats/welch.h"

namespace wbt::compare {
namespace {

// The samples on the scale that they are tested on: logarithms for a ratio.
struct Scaled {
    Moments before, after;
    Range margin;
    std::optional<double> pair_variance;  // of the differences within rounds

    // Pairs cancel what a round's runs share, at the price of half the degrees of freedom. Which way is
    // better is not known beforehand, so both are tried, each with half the risk.
    std::vector<Welch> tests() const {
        std::vector<Welch> all{welch(before, after)};
        if (pair_variance)
            all.push_back(
                {after.mean - before.mean, std::sqrt(*pair_variance / before.count), before.count - 1});
        return all;
    }

    double least_of(const std::function<double(const Welch&, double share)>& measure) const {
        const std::vector<Welch> all = tests();
        double least = HUGE_VAL;
        for (const Welch& test : all)
            least = std::min(least, measure(test, 1 / static_cast<double>(all.size())));
        return least;
    }

    Range interval(double alpha) const {
        const double half =
            least_of([&](const Welch& test, double share) { return test.half_width(alpha * share); });
        return {after.mean - before.mean - half, after.mean - before.mean + half};
    }
};

Scaled scale(const Samples& samples, bool by_ratio, double margin) {
    const auto on_scale = [&](std::vector<double> values) {
        for (double& value : values) value = by_ratio ? std::log(value) : value;
        return values;
    };
    std::vector<double> before = on_scale(samples.before), after = on_scale(samples.after);
    Scaled scaled{moments_of(before), moments_of(after)};
    const double whole = by_ratio ? 1 : samples.whole.value_or(scaled.before.mean);
    scaled.margin =
        by_ratio ? Range{std::log1p(-margin), std::log1p(margin)} : Range{-margin * whole, margin * whole};

    // A side with one run borrows a variance, only to estimate the runs needed.
    const double size = by_ratio ? 1 : std::max(scaled.before.mean, scaled.after.mean);
    const double borrowed = std::max(scaled.before.count, scaled.after.count) > 1
                                ? std::max(scaled.before.variance, scaled.after.variance)
                                : std::pow(assumed_noise * size, 2);
    const double resolution = samples.resolution * (samples.whole ? 1 : size);
    const double least_deviation = std::max({resolution, 1e-6 * size, 1e-12});
    for (Moments* side : {&scaled.before, &scaled.after}) {
        side->variance = std::max(side->count > 1 ? side->variance : borrowed, std::pow(least_deviation, 2));
    }
    if (samples.paired && before.size() == after.size() && before.size() > 1) {
        std::ranges::transform(after, before, after.begin(), std::minus());
        scaled.pair_variance = std::max(moments_of(after).variance, 2 * std::pow(least_deviation, 2));
    }
    return scaled;
}

Verdict direction_of(Range interval, bool higher_is_better) {
    if (interval.low <= 0 && interval.high >= 0) return Verdict::inconclusive;
    return (interval.low > 0) == higher_is_better ? Verdict::better : Verdict::worse;
}

void estimate_runs_needed(Scaled scaled, Risks risks, Judgement& result) {
    constexpr double power = 0.8;
    const double change = scaled.after.mean - scaled.before.mean;
    const double inside_margin = std::min(change - scaled.margin.low, scaled.margin.high - change);
    result.heads_for_equivalent = inside_margin > std::abs(change);
    // Equivalence can fail at either end of the margin, so each end gets half the chance of a miss.
    const double miss = result.heads_for_equivalent ? (1 - power) / 2 : 1 - power;
    const double room = std::max(inside_margin, std::abs(change));
    const double alpha = result.heads_for_equivalent ? risks.of_equivalence : risks.of_change;

    int enough = most_runs_needed + 1;
    int too_few = static_cast<int>(std::min(scaled.before.count, scaled.after.count));
    while (enough - too_few > 1) {
        const int runs = (enough + too_few) / 2;
        scaled.before.count = scaled.after.count = runs;
        const double reach = scaled.least_of([&](const Welch& test, double share) {
            return test.half_width(alpha * share) + t_critical(test.degrees, miss) * test.standard_error;
        });
        (reach <= room ? enough : too_few) = runs;
    }
    if (enough <= most_runs_needed) result.runs_needed = enough;
}

double percent_of_log(double logarithm) {
    // Two runs a side can give an interval too wide for a double.
    return 100 * std::expm1(std::min(logarithm, 100.0));
}

}  // namespace

Judgement judge(const Samples& samples, Risks risks, double margin) {
    const bool by_ratio =
        !samples.whole && std::ranges::min(samples.before) > 0 && std::ranges::min(samples.after) > 0;
    const Scaled scaled = scale(samples, by_ratio, margin);
    Judgement result{.by_ratio = by_ratio,
                     .before = by_ratio ? std::exp(scaled.before.mean) : scaled.before.mean,
                     .after = by_ratio ? std::exp(scaled.after.mean) : scaled.after.mean,
                     .alpha = risks.of_change};
    if (result.before > 0) result.change_percent = 100 * (result.after / result.before - 1);
    if (result.before == result.after) result.change_percent = 0;

    const bool repeated = samples.before.size() > 1 && samples.after.size() > 1;
    if (repeated && result.before == 0 && result.after == 0) {
        result.verdict = Verdict::equivalent;
    } else if (repeated) {
        Range range = scaled.interval(risks.of_equivalence);
        if (range.low >= scaled.margin.low && range.high <= scaled.margin.high) {
            result.verdict = Verdict::equivalent;
            result.alpha = risks.of_equivalence;
        } else {
            range = scaled.interval(risks.of_change);
            result.verdict = direction_of(range, samples.higher_is_better);
        }
        result.p_value = std::min(
            scaled.least_of([](const Welch& test, double share) { return test.p_value() / share; }), 1.0);
        result.interval = by_ratio ? Range{percent_of_log(range.low), percent_of_log(range.high)} : range;
    }
    if (result.verdict == Verdict::inconclusive) estimate_runs_needed(scaled, risks, result);
    return result;
}

}  // namespace wbt::compare
