#include "userspace/tune/summary.h"

#include <gmock/gmock.h>

#include <map>

namespace wbt::tune {
namespace {

using testing::HasSubstr;
using Worst = std::map<std::string, std::vector<double>>;

// Three rounds of 100 MiB. The worst commit is 1 s unless `worst` gives it for each round.
std::vector<Measured> measure(const Worst& worst) {
    std::vector<Measured> all;
    for (const Candidate& candidate : all_candidates()) {
        Measured& measured = all.emplace_back(Measured{candidate});
        const auto given = worst.find(candidate.name());
        for (const double ms : given == worst.end() ? std::vector<double>(3, 1000) : given->second) {
            const double seconds =
                candidate.spread ? 4 : 1 + 1e5 / static_cast<double>(candidate.size + 100 * kib);
            Trial& trial = measured.trials.emplace_back(Trial{seconds, 1, 100 * mib});
            trial.latency.add(static_cast<std::int64_t>(ms * 1e6));
        }
    }
    return all;
}

std::map<std::string, Recommendation> advice_for(const std::vector<Measured>& measured,
                                                 std::uint64_t threshold = gib) {
    std::map<std::string, Recommendation> by_setting;
    for (const Recommendation& advice : recommend(measured, 20 * millisecond, threshold)) {
        by_setting[advice.setting] = advice;
    }
    return by_setting;
}

TEST(Recommend, KeepsTheDefaultsWhenNothingHelps) {
    const auto advice = advice_for(measure({}));
    EXPECT_EQ(advice.at("checkpoint_flush_after").value, "256kB");
    EXPECT_THAT(advice.at("checkpoint_flush_after").evidence, HasSubstr("no clear gain"));
    EXPECT_EQ(advice.at("bytes_per_sync").value, "0");
    EXPECT_FALSE(advice.contains("checkpoint_completion_target"));
    EXPECT_THAT(advice.at("--pacing bounded --window").evidence, HasSubstr("no window met the target"));
}

TEST(Recommend, QuotesTheFiguresOfAClearWinner) {
    const auto advice = advice_for(
        measure({{"postgres 256kB, spread", {90, 90, 90}}, {"postgres 64kB, spread", {30, 31, 32}}}));
    EXPECT_EQ(advice.at("checkpoint_flush_after").value, "64kB");
    EXPECT_THAT(advice.at("checkpoint_flush_after").evidence, HasSubstr("31 ms, against 90 ms"));
    EXPECT_THAT(advice.at("checkpoint_completion_target").evidence, HasSubstr("25 MiB/s"));
}

TEST(Recommend, IgnoresAWinnerThatLostARound) {
    const auto advice = advice_for(
        measure({{"postgres 256kB, spread", {90, 90, 90}}, {"postgres 64kB, spread", {30, 95, 30}}}));
    EXPECT_EQ(advice.at("checkpoint_flush_after").value, "256kB");
}

TEST(Recommend, AddsRocksDbSettingsOnlyAsFarAsTheyHelp) {
    Worst worst{{"rocksdb-strict 1MB", {40, 40, 40}}, {"rocksdb-strict 1MB, spread", {35, 35, 35}}};
    auto advice = advice_for(measure(worst));
    EXPECT_EQ(advice.at("bytes_per_sync").value, "1048576");
    EXPECT_EQ(advice.at("strict_bytes_per_sync").value, "true");
    EXPECT_FALSE(advice.contains("rate_limiter_bytes_per_sec"));
    worst["rocksdb-strict 1MB, spread"] = {10, 10, 10};
    EXPECT_EQ(advice_for(measure(worst)).at("rate_limiter_bytes_per_sec").value, std::to_string(25 * mib));
}

TEST(Recommend, TakesTheFastestWindowThatMeetsTheTarget) {
    const auto advice = advice_for(measure(
        {{"bounded 64kB", {5, 5, 5}}, {"bounded 256kB", {15, 15, 15}}, {"bounded 1MB", {50, 50, 50}}}));
    EXPECT_EQ(advice.at("--pacing bounded --window").value, "256kB");
}

TEST(Recommend, LowersTheBackgroundThresholdOnlyIfItIsHighAndFsyncHurts) {
    constexpr const char* setting = "vm.dirty_background_bytes";
    EXPECT_EQ(advice_for(measure({})).at(setting).value, std::to_string(8 * mib));
    EXPECT_FALSE(advice_for(measure({}), 15 * mib).contains(setting));
    EXPECT_FALSE(advice_for(measure({{"none", {9, 9, 9}}})).contains(setting));
}

TEST(Recommend, SaysNothingOfWhatItDidNotMeasure) {
    std::vector<Measured> measured = measure({});
    measured.resize(4);
    EXPECT_THAT(advice_for(measured, 0), testing::IsEmpty());
}

}  // namespace
}  // namespace wbt::tune
