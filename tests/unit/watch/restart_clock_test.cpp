#include "userspace/watch/restart_clock.h"

#include <gtest/gtest.h>

namespace wbt::watch {
namespace {

class RestartClockTest : public testing::Test {
  protected:
    // Asks each second, as watch does, and gives how many it took; `limit` if it never was due.
    int seconds_until_due(
        const std::function<void()>& each_second = [] {}, int limit = 1000) {
        int waited = 0;
        for (; waited < limit; ++waited, now += second) {
            each_second();
            if (clock.is_due(true, now)) break;
        }
        return waited;
    }

    void request(Micros took, bool unfinished = false) {
        Request slow;
        slow.time = now;
        slow.in_device = took;
        slow.unfinished = unfinished;
        clock.note(slow);
    }

    RestartClock clock{5 * second};
    Micros now = 10'000 * second;
};

TEST_F(RestartClockTest, AWishHasToLastAMoment) {
    EXPECT_FALSE(clock.is_due(true, now));
    EXPECT_FALSE(clock.is_due(false, now += second));
    EXPECT_EQ(seconds_until_due([&] { request(millisecond); }), 1);
}

TEST_F(RestartClockTest, AStallsTraceIsFinishedFirst) {
    request(second);
    EXPECT_EQ(seconds_until_due(), 5);
}

TEST_F(RestartClockTest, ADiskThatIsAlwaysSlowDelaysItByAMinute) {
    EXPECT_EQ(seconds_until_due([&] { request(200 * millisecond); }), 60);
}

TEST_F(RestartClockTest, AStallUnderWayIsNeverCut) {
    EXPECT_EQ(seconds_until_due([&] { request(second, true); }, 500), 500);
    EXPECT_EQ(seconds_until_due(), 0);
}

TEST_F(RestartClockTest, ACrashLoopIsFollowedLessAndLessOften) {
    std::vector<int> pauses;
    for (int attempt = 0; attempt < 11; ++attempt) {
        pauses.push_back(seconds_until_due());
        clock.note_attempt(now);
    }
    EXPECT_EQ(pauses, (std::vector{1, 2, 4, 8, 16, 32, 64, 128, 256, 300, 300}));
    clock.note_attempt(now += 3600 * second);
    EXPECT_EQ(seconds_until_due(), 2);
}

}  // namespace
}  // namespace wbt::watch
