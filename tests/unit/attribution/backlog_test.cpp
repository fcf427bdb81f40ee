// Work from before the trace, and requests that never complete (rule 14).
#include <gtest/gtest.h>

#include "tests/unit/attribution/scene.h"

namespace wbt {
namespace {

class Backlog : public testing::Test, public Scene {
  protected:
    void sighted(double issued, double seen, const OriginRef& origin,
                 Operation operation = Operation::write) {
        request(issued, seen, origin, 0, 0, operation).unfinished = true;
    }
    double unexplained() { return share_of(run(), Cause::unexplained, Detail::before_trace); }

    const OriginRef earlier = share(Origin{Cause::unexplained, Detail::before_trace});
};

TEST_F(Backlog, ThatKeepsCompletingIsNotTheDevicesFaultThoughItComesInLumps) {
    for (int lump = 0; lump < 3; ++lump) {
        for (int done = 1; done <= 20; ++done) request(-500, 1000 * lump + done, earlier, mib);
    }
    request(30, 3000, own, 8 * kib);
    stall(30, 3000);
    EXPECT_GT(unexplained(), 0.99);
}

TEST_F(Backlog, KeepsTheDiskBusyThoughItsIssueIsUnknown) {
    for (int done = 1; done <= 100; ++done) request(10 * done, 10 * done, earlier, mib);
    stall(0, 1000);
    EXPECT_GT(unexplained(), 0.99);
}

TEST_F(Backlog, IsWhatTheNextFlushPaysFor) {
    request(-10, 1, earlier, 0, 0, Operation::flush);
    burst(1, 10, earlier);
    flush(200, 9200);
    stall(200, 9200, {"blkdev_issue_flush"});
    EXPECT_GT(unexplained(), 0.99);
}

TEST_F(Backlog, AlsoWhileThatFlushLasts) {
    burst(0, 10, earlier);
    sighted(200, 5200, own, Operation::flush);
    stall(200, 5200, {"blkdev_issue_flush"}).unfinished = true;
    EXPECT_GT(unexplained(), 0.99);
}

TEST_F(Backlog, ThatStopsIsTheDevicesFault) {
    burst(0, 10, earlier);
    request(-500, 4100, earlier, mib);
    stall(100, 4100);
    EXPECT_GT(share_of(run(), Cause::device), 0.99);
}

TEST_F(Backlog, OnADiskThatCompletesNothingIsTheDevicesFault) {
    for (const Operation operation : {Operation::write, Operation::flush}) {
        events.clear();
        calls.clear();
        sighted(-1000, 1000, earlier, operation);
        stall(-1000, 1000).unfinished = true;
        EXPECT_GT(share_of(run(), Cause::device), 0.9);
    }
}

TEST_F(Backlog, OfOneMomentsSightingsTheOldestCounts) {
    warm_up();
    sighted(1900, 2100, own);
    sighted(100, 2100, own);
    sighted(2000, 2100, own);
    stall(100, 2100).unfinished = true;
    EXPECT_GT(share_of(run(), Cause::device), 0.95);
}

TEST_F(Backlog, OrAFlushAmongThem) {
    warm_up();
    for (int write = 0; write < 100; ++write) request(100 + write, 100.5 + write, bulk, mib);
    sighted(300, 900, own, Operation::flush);
    sighted(290, 900, own);
    stall(300, 900, {"blkdev_issue_flush"}).unfinished = true;
    EXPECT_GT(share_of(run(), bulk), 0.99);
}

}  // namespace
}  // namespace wbt
