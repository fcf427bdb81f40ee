#include <gmock/gmock.h>

#include <map>

#include "userspace/tune/summary.h"

namespace wbt::tune {
namespace {

using testing::HasSubstr;

// 100 MiB, unpaced, on a disk of 100 MiB/s.
twin::Twin twin_of(const std::string& server, double completion_target, Micros period = 300 * second) {
    twin::Twin twin{.traced = {.server = server,
                               .disk_bytes_per_s = 100 * mib,
                               .period = period,
                               .timer = 300 * second,
                               .completion_target = completion_target,
                               .log_limit = gib}};
    twin.load.data.listed = {{100 * mib}};
    twin.load.checkpoint = {
        .interval = period, .completion_target = completion_target, .pacing = load::Pacing::none};
    return twin;
}

// The worst commit is 1 s unless `worst` gives it.
std::vector<Measured> trials_of(const twin::Twin& twin, const std::map<std::string, double>& worst) {
    std::vector<Measured> all;
    for (const Candidate& candidate : candidates_for(twin)) {
        Trial trial{std::max(to_seconds(candidate.spread_over), 1.0), 0, 100 * mib};
        const auto given = worst.find(candidate.name());
        trial.latency.add(static_cast<std::int64_t>((given == worst.end() ? 1000 : given->second) * 1e6));
        all.push_back({candidate, {trial, trial, trial}});
    }
    return all;
}

std::string settings_for(const twin::Twin& twin, const std::map<std::string, double>& worst) {
    std::string text;
    for (const Recommendation& advice : recommend_for(twin, trials_of(twin, worst)))
        text += advice.setting + "=" + advice.value + " ";
    return text;
}

TEST(TuneLike, AnswersInTheServersOwnSettings) {
    EXPECT_EQ(settings_for(twin_of("postgres", 0.01), {{"flush_after 256kB", 100}}),
              "checkpoint_flush_after=256kB ");
    EXPECT_EQ(settings_for(twin_of("postgres", 0.01), {{"flush_after 256kB", 100}, {"256kB, over 10 s", 30}}),
              "checkpoint_flush_after=256kB checkpoint_completion_target=0.9 ");
    EXPECT_EQ(settings_for(twin_of("rocksdb", 0), {{"256kB, limit 25 MiB/s", 30}}),
              "bytes_per_sync=262144 rate_limiter_bytes_per_sec=26214400 ");
}

TEST(TuneLike, NoSettingSpreadsAnImmediateCheckpoint) {
    twin::Twin twin = twin_of("postgres", 0);
    twin.traced.trigger = twin::Trigger::immediate;
    twin.traced.completion_target = 0.9;
    EXPECT_EQ(settings_for(twin, {{"256kB, over 10 s", 30}}),
              "checkpoint_flush_after=256kB checkpoint=spread ");
}

TEST(TuneLike, OnlyMoreLogSpreadsACheckpointThatItsVolumeStarted) {
    twin::Twin twin = twin_of("postgres", 0.9, 4 * second);
    twin.traced.trigger = twin::Trigger::log_volume;
    EXPECT_EQ(settings_for(twin, {{"256kB, over 10 s", 30}}),
              "checkpoint_flush_after=256kB max_wal_size=2880MB ");
}

TEST(TuneLike, DoesNotAdviseWhatTheServerCannotBeSetTo) {
    EXPECT_EQ(settings_for(twin_of("postgres", 0.01), {{"bounded (no setting)", 5}}), "");
}

TEST(TuneLike, ADiskIsTooSmallWhenACheckpointFlatOutFillsItsPeriod) {
    const twin::Twin roomy = twin_of("postgres", 0.01), tight = twin_of("postgres", 0.9, second);
    EXPECT_EQ(why_too_small(roomy, trials_of(roomy, {}), 20 * millisecond), "");
    EXPECT_THAT(why_too_small(tight, trials_of(tight, {}), 20 * millisecond), HasSubstr("even flat out"));
}

}  // namespace
}  // namespace wbt::tune
