#include <gtest/gtest.h>

#include <random>

#include "userspace/record/lookout.h"
#include "userspace/record/rota.h"

namespace wbt {
namespace {

class Looks : public testing::Test {
  protected:
    static constexpr Micros period = 50 * millisecond;

    static Outlook busy(double latency = 200, double oldest_sleep = 300) {
        return {oldest_sleep, {{.timed = 12, .latency = latency}}};
    }
    static Outlook idle() { return {.disks = {{}}}; }

    // How many of the looks end with the alarm on.
    int alarms(int looks, const Outlook& outlook) {
        int count = 0;
        for (int look = 0; look < looks; ++look) {
            lookout.add(now += period, outlook);
            count += now < lookout.alarmed_until();
        }
        return count;
    }

    Lookout lookout;
    Micros now = second;
};

TEST_F(Looks, ASteadyLoadRaisesNoAlarmHoweverItJitters) {
    std::mt19937 random(7);  // NOLINT(cert-msc32-c,cert-msc51-cpp)
    std::exponential_distribution<double> sleep(1.0 / 2000);
    std::uniform_real_distribution<double> latency(500, 1500);
    int count = 0;
    for (int look = 0; look < 20'000; ++look) count += alarms(1, busy(latency(random), sleep(random)));
    EXPECT_LT(count, 200);
}

TEST_F(Looks, OneLongWaitRaisesAShortOne) {
    alarms(100, busy());
    EXPECT_EQ(alarms(1, busy(200, 40'000)), 1);
    EXPECT_EQ(alarms(100, busy()), 2);
}

TEST_F(Looks, LongTroubleIsWatchedForAWhileAfterIt) {
    EXPECT_EQ(alarms(200, busy(200, 40'000)), 200);
    EXPECT_EQ(alarms(200, busy()), 59);
}

TEST_F(Looks, EveryCommitTurningSlowIsWatchedLongEnoughToJudge) {
    alarms(100, busy());
    EXPECT_EQ(alarms(6, busy(3000, 4000)), 4);
    EXPECT_EQ(alarms(40, busy()), 40);
}

TEST_F(Looks, AWaitFarAboveTheUsualRaisesOneAtOnce) {
    alarms(100, busy());
    EXPECT_EQ(alarms(1, busy(200, 15'000)), 1);
}

TEST_F(Looks, AHeavierLoadBecomesUsual) {
    alarms(100, busy());
    alarms(100, busy(3000, 4000));
    EXPECT_EQ(alarms(1000, busy(3000, 4000)), 0);
}

TEST_F(Looks, ABusyDiskThatFallsSilentRaisesOneButAnIdleOneDoesNot) {
    EXPECT_EQ(alarms(100, idle()), 0);
    alarms(100, busy());
    EXPECT_EQ(alarms(49, idle()), 49);
    alarms(60, idle());
    EXPECT_EQ(alarms(100, idle()), 0);
}

TEST_F(Looks, ADiskThatGetsARequestNowAndThenHasNotFallenSilent) {
    int count = 0;
    for (int round = 0; round < 100; ++round)
        count += alarms(8, {.disks = {{.timed = 1, .latency = 200}}}) + alarms(1, idle());
    EXPECT_EQ(count, 0);
}

TEST_F(Looks, AStuckDiskOrABlindLookKeepsItOn) {
    EXPECT_EQ(alarms(100, {.disks = {{.is_stuck = true}}}), 99);
    alarms(100, idle());
    EXPECT_EQ(alarms(100, {.is_blind = true}), 100);
}

// The share of a minute for which the hooks are on, after the first ten seconds.
double share_awake(unsigned cpus, std::uint64_t switches_per_s) {
    constexpr Micros step = 25 * millisecond, settled = 10 * second, length = 60 * second;
    Rota rota(cpus, 0);
    Micros awake = 0;
    for (Micros now = step; now < settled + length; now += step) {
        rota.charge(now, switches_per_s * step / second, 0);
        awake += now > settled ? step : 0;
        if (const auto until = rota.rest(now)) rota.wake(now = *until);
    }
    return to_seconds(awake) / to_seconds(length);
}

TEST(RotaTest, RestsOnlyWhereTheHooksWouldCostMuch) {
    EXPECT_NEAR(share_awake(2, 2000), 1, 0.01);
    EXPECT_NEAR(share_awake(64, 200'000), 1, 0.01);
    EXPECT_LT(share_awake(2, 200'000), 0.02);
}

TEST(RotaTest, TakesSamplesHoweverHeavyTheLoad) {
    EXPECT_GT(share_awake(2, 100'000'000), 0.01);
}

}  // namespace
}  // namespace wbt
