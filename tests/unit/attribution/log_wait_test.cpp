// A server's process waits for the lock on its log while another one flushes it.
#include <gtest/gtest.h>

#include "tests/unit/attribution/scene.h"

namespace wbt {
namespace {

class LogWaits : public testing::Test, public Scene {
  protected:
    void hold(double from, double to) { sleep(from, to, holding, {"blk_mq_get_tag"}); }

    const BlamedCall& wait(double from, double to) {
        events.emplace_back(LogWait{at(to), at(to) - at(from), victim});
        for (double time = 0; time < to + 1000; time += 100) events.emplace_back(Tick{at(time)});
        return run();
    }

    const SiteRef holding = share(Site{process(30, "holder"), 30, CallName::fdatasync, "/log", 1, true});
};

TEST_F(LogWaits, HaveTheHoldersCause) {
    warm_up();
    burst(100, 100, bulk);
    hold(100, 1100);
    const BlamedCall& call = wait(200, 1100);
    EXPECT_EQ(call.site->call, CallName::log_wait);
    EXPECT_EQ(call.waits.times().at(0), std::pair(WaitKind::log_lock, span(900)));
    EXPECT_EQ(share_of(call, bulk), 1);
}

TEST_F(LogWaits, AreTheLocksWhileNoHolderSleeps) {
    warm_up();
    burst(100, 100, bulk);
    hold(100, 500);
    sleep(500, 1100, share(Site{culprit, 20, CallName::fsync, "/big", 1, true}), {"blk_mq_get_tag"});
    const BlamedCall& call = wait(100, 1100);
    EXPECT_NEAR(share_of(call, bulk), 0.4, 0.001);
    EXPECT_NEAR(share_of(call, share(Origin{Cause::lock, Detail::wal_write})), 0.6, 0.001);
}

TEST_F(LogWaits, KeepTheirCauseThroughALongHoldOfManySleeps) {
    warm_up();
    burst(100, 2000, bulk);
    for (double time = 100; time < 20100; time += 4) hold(time, time + 4);
    EXPECT_NEAR(share_of(wait(100, 20100), bulk), 1, 1e-9);
}

// Otherwise a log that is flushed now and then would keep minutes of everything in memory.
TEST_F(LogWaits, KeepNoHistoryBehindHoldersThatAreMostlyAwake) {
    warm_up();
    burst(100, 100, bulk);
    hold(100, 1100);
    for (double time = 1300; time < 20100; time += 200) hold(time, time + 1);
    EXPECT_EQ(share_of(wait(100, 20100), bulk), 0);
}

TEST_F(LogWaits, KeepTheirCauseWhenTheWaiterRunsLate) {
    warm_up();
    burst(100, 1000, bulk);
    for (double seen = 200; seen < 10100; seen += 100)
        sleep(100, seen, holding, {"blk_mq_get_tag"}).unfinished = true;
    hold(100, 10100);
    EXPECT_NEAR(share_of(wait(100, 10400), bulk), 10.0 / 10.3, 1e-9);
}

TEST_F(LogWaits, ObeyTheVictimFilter) {
    metadata.victims.comms = {"holder"};
    hold(100, 1100);
    EXPECT_EQ(wait(100, 1100).site, holding);
    EXPECT_EQ(calls.size(), 1U);
}

}  // namespace
}  // namespace wbt
