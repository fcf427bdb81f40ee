// What a disk is expected to need (rule 5), and whose bytes its cache holds (rule 4).
#include <gtest/gtest.h>

#include <map>

#include "tests/unit/attribution/scene.h"

namespace wbt {
namespace {

class Learning : public testing::Test {
  protected:
    void wrote(std::uint64_t bytes, double ms, bool explained = true) {
        speed.learn(Operation::write, bytes, ms * 1000, explained);
    }
    double write_ms(std::uint64_t bytes) const { return speed.expected(Operation::write, bytes) / 1000; }

    Speed speed;
};

TEST_F(Learning, ADiskNotYetSeenIsTakenForAPoorOne) {
    EXPECT_DOUBLE_EQ(write_ms(mib), 60);
    speed.learn(Operation::read, mib, 1000, true);
    EXPECT_DOUBLE_EQ(write_ms(mib), 60);
}

TEST_F(Learning, ALargerRequestScalesUpAndASmallerOneTakesNoLonger) {
    wrote(64 * kib, 2);
    EXPECT_DOUBLE_EQ(write_ms(mib), 32);
    EXPECT_DOUBLE_EQ(write_ms(8 * kib), 2);
}

TEST_F(Learning, AFlushsFixedCostDoesNotScaleUp) {
    speed.learn(Operation::flush, 4 * kib, 8000, true);
    EXPECT_DOUBLE_EQ(speed.expected(Operation::flush, 20 * mib), 1008000);
}

TEST_F(Learning, AFreezeAtFirstSightIsNotTheDisksSpeed) {
    wrote(mib, 60000, false);
    EXPECT_DOUBLE_EQ(write_ms(mib), 8 * 60);
}

TEST_F(Learning, LargeRequestsFollowASlowdownByHalfAtATime) {
    wrote(mib, 10);
    wrote(mib, 1000, false);
    EXPECT_DOUBLE_EQ(write_ms(mib), 15);
}

TEST_F(Learning, SmallRequestsFollowItByDoublingInTenSeconds) {
    wrote(8 * kib, 1);
    for (int write = 0; write < 50; ++write) wrote(8 * kib, 200, false);
    EXPECT_NEAR(write_ms(8 * kib), 2, 1e-6);
}

TEST_F(Learning, TheUnloadedLatencyFollowsTheLowSideOfSmallRequests) {
    const auto after = [&](std::uint64_t bytes, double micros) {
        speed.learn_unloaded(Operation::write, bytes, micros);
        return speed.unloaded(Operation::write);
    };
    EXPECT_EQ(after(mib, 9000), 0);
    EXPECT_EQ(after(8 * kib, 3000), 3000);
    EXPECT_EQ(after(8 * kib, 1000), 2000);
    EXPECT_DOUBLE_EQ(after(8 * kib, 9000), 2040);
}

class Cache : public testing::Test, public Scene {
  protected:
    using Bytes = std::map<std::string, double>;

    Bytes flushed(double ms) {
        Bytes bytes;
        const Debts debts = cache.flush(at(ms));
        for (const Share& debt : debts.shares()) bytes[debt.origin->path] = debt.amount;
        return bytes;
    }

    // More writes than it keeps one by one.
    void crowd_out(double from) {
        for (int write = 0; write < 5000; ++write) cache.add(at(from + write), own, 1);
    }

    WriteCache cache;
};

TEST_F(Cache, WritesOfOneMomentKeepTheirWriters) {
    cache.add(at(1), bulk, 100);
    cache.add(at(1), own, 7);
    cache.add(at(1), own, 7);
    EXPECT_EQ(flushed(2), (Bytes{{"/big", 100}, {"/wal", 14}}));
}

TEST_F(Cache, AWriteIssuedAfterAFlushIsLeftForTheNext) {
    cache.add(at(1), bulk, 100);
    cache.add(at(5), bulk, 30);
    EXPECT_EQ(flushed(3), (Bytes{{"/big", 100}}));
    EXPECT_EQ(flushed(6), (Bytes{{"/big", 30}}));
    EXPECT_EQ(flushed(7), Bytes{});
}

TEST_F(Cache, OldWritesHaveLeftItByThemselves) {
    cache.add(at(0), bulk, 100);
    cache.add(at(31000), own, 7);
    EXPECT_EQ(flushed(31001), (Bytes{{"/wal", 7}}));
}

TEST_F(Cache, AWriteAmongManyStillCountsForALifetime) {
    cache.add(at(0), own, 1);
    cache.add(at(20000), bulk, 100);
    crowd_out(20001);
    cache.add(at(31000), own, 1);
    EXPECT_EQ(flushed(31001)["/big"], 100);
}

TEST_F(Cache, AWriteAmongManyIsForgottenAfterTwoLifetimes) {
    cache.add(at(0), bulk, 100);
    crowd_out(1);
    cache.add(at(31000), own, 1);
    cache.add(at(62000), own, 1);
    EXPECT_FALSE(flushed(62001).contains("/big"));
}

}  // namespace
}  // namespace wbt
