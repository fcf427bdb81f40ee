#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <random>

#include "analysis/compare/sequential.h"
#include "analysis/stats/welch.h"

namespace wbt::compare {
namespace {

// From SciPy 1.10.1: ttest_ind(after, before, equal_var=False) and t.interval.
TEST(Welch, GivesSciPysValues) {
    struct Case {
        std::vector<double> before, after;
        double alpha, t, p, degrees, low, high;
    };
    const std::vector<Case> cases{{{7872, 8011, 7650, 7933, 7790},
                                   {9369, 8900, 9720, 9105},
                                   0.05,
                                   7.579905822720081,
                                   0.0021208368893230896,
                                   3.738360820167866,
                                   886.6257433732287,
                                   1957.9742566267716},
                                  {{1, 2},
                                   {10, 30},
                                   0.01,
                                   1.8476918269240126,
                                   0.3148669747692458,
                                   1.0049999687501954,
                                   -606.4301042025821,
                                   643.4301042025821},
                                  {{0, 0.2, 0.1, 0, 0.4, 0.1},
                                   {12, 9.5, 14, 11, 13.2, 10.1},
                                   0.001,
                                   15.944224119885375,
                                   1.575222685095809e-05,
                                   5.073145827875505,
                                   6.607670834767065,
                                   16.39232916523305}};
    for (const Case& known : cases) {
        const Welch test = welch(moments_of(known.before), moments_of(known.after));
        EXPECT_NEAR(test.difference / test.standard_error, known.t, 1e-9);
        EXPECT_NEAR(test.degrees, known.degrees, 1e-9);
        EXPECT_NEAR(test.p_value() / known.p, 1, 1e-9);
        EXPECT_NEAR((test.difference - test.half_width(known.alpha)) / known.low, 1, 1e-6);
        EXPECT_NEAR((test.difference + test.half_width(known.alpha)) / known.high, 1, 1e-6);
    }
}

Judgement judged(const Samples& samples) {
    return judge(samples, {0.05}, 0.05);
}

TEST(Judge, GivesEachVerdict) {
    const std::vector<double> base{100, 101, 99, 100.5};
    EXPECT_EQ(judged({base, {120, 121, 119}, true}).verdict, Verdict::better);
    EXPECT_EQ(judged({base, {120, 121, 119}, false}).verdict, Verdict::worse);
    EXPECT_EQ(judged({base, {80, 81, 79}, true}).verdict, Verdict::worse);
    EXPECT_EQ(judged({base, {100.2, 99.5, 101}}).verdict, Verdict::equivalent);
    EXPECT_EQ(judged({base, {70, 150, 110}}).verdict, Verdict::inconclusive);
}

TEST(Judge, ACertainChangeInsideTheMarginIsEquivalent) {
    const Judgement result = judged({{100, 100.1, 99.9}, {102, 102.1, 101.9}});
    EXPECT_LT(*result.p_value, 0.001);
    EXPECT_EQ(result.verdict, Verdict::equivalent);
}

TEST(Judge, ASideWithOneRunIsInconclusiveHoweverLargeTheChange) {
    const Judgement result = judged({{100, 101, 99}, {900}});
    EXPECT_EQ(result.verdict, Verdict::inconclusive);
    EXPECT_NEAR(*result.change_percent, 800, 0.1);
    EXPECT_FALSE(result.interval);
    EXPECT_GE(*result.runs_needed, 2);
}

TEST(Judge, CoarseValuesThatAgreeAreNotTakenAsPrecise) {
    EXPECT_EQ(judged({{0, 0}, {1, 1}, false, 0, 1}).verdict, Verdict::inconclusive);
    EXPECT_EQ(judged({{0, 0}, {30, 30}, false, 0, 1}).verdict, Verdict::worse);
}

TEST(Judge, ZerosAreComparedByDifference) {
    const Judgement dead = judged({{100, 101, 99}, {0, 0, 1}, true});
    EXPECT_FALSE(dead.by_ratio);
    EXPECT_EQ(dead.verdict, Verdict::worse);
    EXPECT_FALSE(judged({{0, 0}, {5, 6}}).change_percent);
    EXPECT_EQ(judged({{0, 0}, {0, 0}}).verdict, Verdict::equivalent);
}

TEST(Judge, PairsCancelWhatARoundsRunsShare) {
    Samples samples{{100, 200, 150, 400}, {80, 161, 119, 322}, true};
    EXPECT_EQ(judged(samples).verdict, Verdict::inconclusive);
    samples.paired = true;
    EXPECT_EQ(judged(samples).verdict, Verdict::worse);
    // From SciPy: twice the p-value of ttest_rel on the logarithms.
    EXPECT_NEAR(*judged(samples).p_value, 1.6625272171219818e-05, 1e-9);
}

TEST(Judge, EquivalenceHasARiskOfItsOwn) {
    const Samples samples{{100, 102, 98, 101, 99}, {101, 99, 100, 102, 98}};
    EXPECT_EQ(judge(samples, {0.0001}, 0.05).verdict, Verdict::inconclusive);
    const Judgement result = judge(samples, {0.0001, 0.05}, 0.05);
    EXPECT_EQ(result.verdict, Verdict::equivalent);
    EXPECT_EQ(result.alpha, 0.05);
    EXPECT_LT(result.interval->high, 5);
}

TEST(Sequential, TheLooksSpendTheRiskOnce) {
    for (const unsigned last : {2, 6, 7, 24, 25, 1000}) {
        double spent = risk_share_at(last, true);
        for (unsigned rounds = 1; rounds < last; ++rounds)
            spent += is_look(rounds) ? risk_share_at(rounds, false) : 0;
        EXPECT_NEAR(spent, 1, 1e-12) << last;
    }
}

using Random = std::mt19937_64;
using Noise = std::function<double(Random&)>;  // a factor about 1

std::vector<double> noisy(double value, int runs, const Noise& noise, Random& random) {
    std::vector<double> values(runs);
    for (double& drawn : values) drawn = value * noise(random);
    return values;
}

Noise normal_noise(double deviation) {
    return [=](Random& random) { return 1 + std::normal_distribution(0.0, deviation)(random); };
}

TEST(Judge, TheRunsNeededGiveAVerdictAboutFourTimesInFive) {
    Random random(1);
    for (const double factor : {1.1, 1.0}) {
        // Two runs that deviate by exactly 8%.
        const double spread = std::exp(0.08 / std::sqrt(2));
        const int runs = *judged({{1 / spread, spread}, {factor / spread, factor * spread}}).runs_needed;
        int verdicts = 0;
        for (int trial = 0; trial < 1000; ++trial) {
            const Samples samples{noisy(1, runs, normal_noise(0.08), random),
                                  noisy(factor, runs, normal_noise(0.08), random)};
            verdicts += judged(samples).verdict == (factor == 1 ? Verdict::equivalent : Verdict::worse);
        }
        EXPECT_NEAR(verdicts, 820, 70) << runs << " runs for a factor of " << factor;
    }
}

// Every metric has noise of its own, which is the hardest case for the correction.
std::vector<Run> simulated_side(int count, double slowdown, const Noise& noise, Random& random) {
    std::vector<Run> runs(count);
    for (Run& run : runs) {
        run.duration_s = run.transactions = 60;
        run.figures["tps"] = 1000 / slowdown * noise(random);
        for (const char* name : {"mean", "stddev", "p50", "p95", "p99", "p999", "max"}) {
            run.figures[std::string("latency_") + name] = 5 * slowdown * noise(random);
        }
        RunWaiting& waiting = run.waiting.emplace();
        for (const char* name : {"a", "b", "c", "d"}) {
            waiting.total += waiting.by_cause[name] = 100 * noise(random);
            waiting.by_kind[name] = 100 * noise(random);
            waiting.by_sync_call[name] = 100 * noise(random);
        }
    }
    return runs;
}

Comparison simulate(int runs, double slowdown, const Noise& noise, Random& random) {
    std::vector<Run> before = simulated_side(runs, 1, noise, random);
    return *compare_runs(before, simulated_side(runs, slowdown, noise, random), {});
}

std::map<std::string, Noise> hard_noises() {
    return {
        {"student", [](Random& random) { return std::exp(0.1 * std::student_t_distribution(2.0)(random)); }},
        {"lognormal", [](Random& random) { return std::lognormal_distribution(0.0, 1.0)(random); }},
        {"pareto", [](Random& random) { return std::exp(std::exponential_distribution(1.5)(random)); }}};
}

// As ab does it, with a limit of 20 rounds. Each round's runs share some of their noise.
Comparison simulate_experiment(double slowdown, const Noise& noise, double margin_percent, Random& random) {
    constexpr unsigned limit = 20;
    std::vector<Run> before, after;
    Verdict previous = Verdict::inconclusive;
    for (unsigned rounds = 1;; ++rounds) {
        const double shared = noise(random);
        before.push_back(simulated_side(1, shared, noise, random)[0]);
        after.push_back(simulated_side(1, shared * slowdown, noise, random)[0]);
        if (rounds < limit && !is_look(rounds)) continue;
        Comparison result = *compare_runs(before, after,
                                          {.margin_percent = margin_percent,
                                           .paired = true,
                                           .risk_share = risk_share_at(rounds, rounds == limit)});
        if (rounds == limit || is_settled(result, previous)) return result;
        previous = result.verdict;
    }
}

TEST(Simulation, StoppingAtAVerdictMakesAFalseOneNoLikelier) {
    Random random(4);
    std::map<std::string, Noise> noises = hard_noises();
    noises["normal"] = normal_noise(0.05);
    for (const auto& [name, noise] : noises) {
        int overall = 0, in_any_metric = 0;
        for (int trial = 0; trial < 500; ++trial) {
            const Comparison result = simulate_experiment(1, noise, 0.1, random);
            overall += result.verdict == Verdict::better || result.verdict == Verdict::worse;
            in_any_metric += std::ranges::any_of(result.metrics, &Judgement::moved, &Metric::judgement);
        }
        std::printf("%s noise, sequential: %d false verdicts, %d in any metric, of 500\n", name.c_str(),
                    overall, in_any_metric);
        EXPECT_LE(in_any_metric, 25) << name;
    }
}

TEST(Simulation, AnExperimentPassesWhatIsTheSameAndNotWhatIsJustBeyondTheMargin) {
    Random random(5);
    int same = 0, beyond = 0;
    for (int trial = 0; trial < 200; ++trial) {
        same += simulate_experiment(1, normal_noise(0.1), 20, random).verdict == Verdict::equivalent;
        beyond += simulate_experiment(1.21, normal_noise(0.1), 20, random).verdict == Verdict::equivalent;
    }
    std::printf("equivalent: %d of 200 with no change, %d with one of 21%%\n", same, beyond);
    EXPECT_GE(same, 180);
    EXPECT_LE(beyond, 10);
}

TEST(Simulation, AtMostOneInTwentyComparisonsOfLikeWithLikeHasAnyFalseVerdict) {
    Random random(2);
    for (const auto& [name, noise] : hard_noises()) {
        for (const int runs : {3, 8}) {
            int overall = 0, in_any_metric = 0;
            const auto is_false = [](Verdict verdict) {
                return verdict == Verdict::better || verdict == Verdict::worse;
            };
            for (int trial = 0; trial < 1000; ++trial) {
                const Comparison result = simulate(runs, 1, noise, random);
                overall += is_false(result.verdict);
                in_any_metric += std::ranges::any_of(
                    result.metrics, [&](const Metric& metric) { return is_false(metric.judgement.verdict); });
            }
            std::printf("%s noise, %d runs: %d false verdicts, %d in any metric, of 1000\n", name.c_str(),
                        runs, overall, in_any_metric);
            EXPECT_LE(in_any_metric, 50) << name << ", " << runs;
        }
    }
}

TEST(Simulation, EightRunsFindAChangeOfAFifthUnderNoiseOfATwentieth) {
    Random random(3);
    for (const auto& [slowdown, expected] : {std::pair(1.2, Verdict::worse), {1 / 1.2, Verdict::better}}) {
        int found = 0;
        for (int trial = 0; trial < 1000; ++trial) {
            const Comparison result = simulate(8, slowdown, normal_noise(0.05), random);
            found += result.verdict == expected && result.metrics[0].judgement.verdict == expected;
        }
        std::printf("found in %d of 1000\n", found);
        EXPECT_GE(found, 900);
    }
}

}  // namespace
}  // namespace wbt::compare
