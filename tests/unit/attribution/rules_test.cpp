#include <gtest/gtest.h>

#include "tests/unit/attribution/scene.h"

namespace wbt {
namespace {

class Rules : public testing::Test, public Scene {};

TEST_F(Rules, AWaitGoesToWhatTheDiskServedMeanwhile) {
    warm_up();
    const OriginRef other = flush_by(process(30, "other"), "/other");
    burst(100, 75, bulk);
    for (int done = 1; done <= 25; ++done) request(100, 850 + 10 * done, other, mib);
    request(100, 1100.2, own, 8 * kib);
    stall(100, 1100.2);
    const BlamedCall& call = run();
    EXPECT_NEAR(share_of(call, bulk), 0.75, 0.01);
    EXPECT_NEAR(share_of(call, other), 0.25, 0.01);
}

TEST_F(Rules, RequestsThatCompleteTogetherShareTheTimeByTheirSize) {
    warm_up();
    request(100, 600, own, 8 * kib);
    for (int done = 1; done <= 50; ++done) request(100, 600 + 0.01 * done, bulk, mib);
    stall(100, 600.1);
    EXPECT_GT(share_of(run(), bulk), 0.98);
}

TEST_F(Rules, ACacheFlushIsPaidForByTheBytesSinceTheLastOne) {
    warm_up();
    const OriginRef earlier = flush_by(process(30, "earlier"), "/earlier");
    for (int write = 0; write < 50; ++write) request(100 + write, 100.5 + write, earlier, mib);
    flush(160, 660);
    for (int write = 0; write < 100; ++write) request(700 + write, 700.5 + write, bulk, mib);
    flush(900, 1900);
    stall(900, 1900, {"submit_bio_wait", "blkdev_issue_flush"});
    EXPECT_GT(share_of(run(), bulk), 0.99);
}

TEST_F(Rules, AFlushIsJudgedThoughWritesKeepCompletingBehindIt) {
    warm_up();
    for (int write = 0; write < 70; ++write) request(100 + write, 100.5 + write, bulk, mib);
    flush(200, 900);
    for (int write = 1; write <= 60; ++write) request(201, 900 + write, bulk, mib);
    stall(200, 900.1, {"blkdev_issue_flush"});
    EXPECT_GT(share_of(run(), bulk), 0.99);
}

TEST_F(Rules, BytesThatAreWrittenAndThenFlushedCountOnce) {
    warm_up();
    burst(100, 50, bulk);
    flush(600, 700);
    stall(100, 700);
    EXPECT_NEAR(std::ranges::max(run().blame.shares(), {}, &Share::amount).bytes.moved(), 50.0 * mib, 1);
}

TEST_F(Rules, ReadsThatPassALongFlushAreNotItsCause) {
    warm_up();
    const OriginRef reader = share(Origin{Cause::other_io, Detail::read, process(30, "reader"), "/table"});
    for (int write = 0; write < 100; ++write) request(100 + write, 100.5 + write, bulk, mib);
    for (int read = 0; read < 4900; ++read)
        request(301 + read * 0.2, 301.5 + read * 0.2, reader, 8 * kib, 0, Operation::read);
    flush(300, 1300);
    stall(300, 1300, {"blkdev_issue_flush"});
    EXPECT_GT(share_of(run(), bulk), 0.99);
}

TEST_F(Rules, AFrozenDiskIsNotTheVictimsEightKilobytes) {
    warm_up();
    request(100, 1100, own, 8 * kib);
    stall(100, 1100);
    EXPECT_GT(share_of(run(), Cause::device), 0.99);
}

TEST_F(Rules, AFreezeDuringAFlushIsSplitFromIt) {
    warm_up();
    for (int done = 1; done <= 100; ++done) request(100, 100 + 10 * done + (done > 50 ? 1000 : 0), bulk, mib);
    stall(100, 2100);
    const BlamedCall& call = run();
    EXPECT_NEAR(share_of(call, Cause::device), 0.5, 0.02);
    EXPECT_NEAR(share_of(call, bulk), 0.5, 0.02);
}

TEST_F(Rules, AFreezerIsNamedFromItsSleepsButNotForALaterFreeze) {
    const SiteRef freezing = share(Site{culprit, 20, CallName::freeze, "/", 1, true});
    sleep(100, 102, freezing, {"synchronize_rcu"}, false);
    stall(110, 1110, {"percpu_rwsem_wait"}, false);
    stall(3000, 3500, {"percpu_rwsem_wait"}, false);
    const Origin& first = *run().blame.shares().at(0).origin;
    EXPECT_EQ(std::tuple(first.detail, first.process, first.inferred),
              std::tuple(Detail::freeze, culprit, true));
    const Origin& later = *calls.at(1).blame.shares().at(0).origin;
    EXPECT_EQ(std::tuple(later.detail, later.process), std::tuple(Detail::freeze, nullptr));
}

TEST_F(Rules, OneSlowRequestIsNotTheFaultOfThoseThatPassIt) {
    warm_up();
    for (int write = 0; write < 3000; ++write) request(101 + write * 0.3, 101.2 + write * 0.3, bulk, 8 * kib);
    request(100, 1100, own, 8 * kib);
    stall(100, 1100);
    EXPECT_GT(share_of(run(), Cause::device), 0.99);
}

TEST_F(Rules, ADiskThatServesManyAtOnceMakesNobodyACulprit) {
    warm_up(20);
    for (int write = 0; write < 400; ++write) request(100 + write, 120 + write, bulk, 8 * kib);
    request(300.5, 320.5, own, 8 * kib);
    stall(300.5, 320.5);
    EXPECT_LT(share_of(run(), bulk), 0.01);
}

TEST_F(Rules, AJournalWaitIsFollowedToWhatTheJournalWaitedFor) {
    warm_up();
    burst(100, 50, bulk);
    sleep(101, 600, share(Site{process(5, "jbd2/sda-8"), 5, CallName::none, "", 1}),
          {"__wait_on_buffer", "jbd2_journal_commit_transaction"});
    stall(100, 601, {"jbd2_log_wait_commit"}, false).waker_tid = 5;
    const BlamedCall& call = run();
    EXPECT_NEAR(share_of(call, bulk), 0.996, 0.001);
    EXPECT_NEAR(share_of(call, Cause::journal, Detail::commit), 0.004, 0.001);
}

TEST_F(Rules, ALockedTransactionIsFollowedToTheHandleThatHoldsItOpen) {
    warm_up();
    burst(100, 100, bulk);
    sleep(100, 1100, share(Site{process(30, "writer"), 30, CallName::write, "/cold", 1, true}),
          {"ext4_block_write_begin"});
    sleep(200, 1100, share(Site{process(5, "jbd2/sda-8"), 5}), {"jbd2_journal_wait_updates"}, false)
        .waker_tid = 30;
    stall(200, 1100, {"wait_transaction_locked"}, false).waker_tid = 5;
    EXPECT_EQ(share_of(run(), bulk), 1);
}

TEST_F(Rules, ALockWaitGoesToTheHolderOnlyWhileTheHolderRuns) {
    warm_up();
    const ProcessRef holder = process(30, "holder");
    burst(100, 100, bulk);
    sleep(100, 500, share(Site{holder, 30, CallName::write, "/wal", 1, true}), {"blk_mq_get_tag"});
    Sleep& wait = stall(100, 1100, {"ext4_buffered_write_iter", "vfs_write"}, false);
    wait.waker = holder;
    wait.waker_tid = 30;
    const BlamedCall& call = run();
    EXPECT_NEAR(share_of(call, bulk), 0.4, 0.001);
    EXPECT_NEAR(share_where(call,
                            [&](const Origin& origin) {
                                return origin.cause == Cause::lock && origin.process == holder;
                            }),
                0.6, 0.001);
}

TEST_F(Rules, OverlapWithAWaitThatIsNotForIoIsNoCause) {
    warm_up();
    burst(100, 100, bulk);
    stall(100, 600, {"some_future_function"}, false);
    stall(600.1, 1100).run_queue = span(499.9);
    run();
    EXPECT_EQ(share_of(calls.at(0), Cause::unexplained), 1);
    EXPECT_EQ(share_of(calls.at(1), Cause::cpu, Detail::run_queue), 1);
}

TEST_F(Rules, DirtyThrottlingNamesWhoDirtiedAndCountsShortPauses) {
    burst(0, 100, share(Origin{Cause::kernel_writeback, Detail::background, culprit, "/big"}));
    for (int pause = 0; pause < 100; ++pause) stall(10 * pause + 1, 10 * pause + 9, {"balance_dirty_pages"});
    const BlamedCall& call = run();
    EXPECT_FALSE(call.is_stall);
    EXPECT_EQ(share_of(call, share(Origin{Cause::kernel_writeback, Detail::dirty_throttle, culprit, "/big"})),
              1);
    EXPECT_NEAR(waited, span(800), 1);
}

TEST_F(Rules, TimeBeforeALimitReleasedTheBioIsTheLimits) {
    metadata.io_limit = Detail::io_dot_max;
    warm_up();
    burst(100, 90, bulk);
    request(1099, 1100, own, 8 * kib).limited_cgroup = "/db";
    stall(100, 1100);
    EXPECT_NEAR(share_of(run(), share(Origin{Cause::io_limit, Detail::io_dot_max, nullptr, "/db"})), 0.999,
                0.0001);
}

TEST_F(Rules, AnotherCgroupsLimitIsNotOurs) {
    warm_up();
    burst(100, 99, bulk);
    request(1089, 1099, flush_by(process(30, "batch", "/batch"), "/other"), mib).limited_cgroup = "/batch";
    stall(100, 1100);
    EXPECT_EQ(share_of(run(), Cause::io_limit), 0);
}

TEST_F(Rules, AMirrorWaitsForItsSlowerDisk) {
    const OriginRef resync = share(Origin{Cause::other_io, Detail::read, process(30, "scrub")});
    burst(100, 20, bulk, 0);
    burst(100, 100, resync, 1);
    sleep(100, 1100, share(Site{victim, 10, CallName::fsync, "/wal", 3, true}), {"blkdev_issue_flush"});
    EXPECT_EQ(share_of(run(), resync), 1);
}

TEST_F(Rules, AFrozenMirrorIsBlamedThoughTheOtherIsBusy) {
    burst(100, 100, bulk, 0);
    request(100, 1100, own, 8 * kib, 1);
    request(100, 1101, own, 8 * kib, 1);
    sleep(100, 1100.1, share(Site{victim, 10, CallName::fsync, "/wal", 3, true}), {"blkdev_issue_flush"});
    EXPECT_GT(share_of(run(), Cause::device), 0.95);
}

TEST_F(Rules, ADiskThatTurnsSlowStaysAtFault) {
    warm_up();
    for (int write = 0; write < 50; ++write) request(100 + 200 * write, 300 + 200 * write, own, 8 * kib);
    stall(9900, 10100);
    EXPECT_GT(share_of(run(), Cause::device), 0.99);
}

TEST_F(Rules, SleepOnAnotherDiskIsNotRunningTime) {
    events.emplace_back(
        Call{.time = at(1000), .duration = span(1000), .site = commit, .elsewhere = span(900)});
    EXPECT_EQ(share_of(run(), Cause::unexplained, Detail::elsewhere), 0.9);
}

TEST_F(Rules, ASmallCommitterIsNotNamedForABulkWritersThrottling) {
    const OriginRef background = share(Origin{Cause::kernel_writeback, Detail::background, culprit, "/big"});
    for (int turn = 0; turn < 50; ++turn) {
        request(20 * turn, 20 * turn + 10, background, mib);
        request(20 * turn + 10, 20 * turn + 19, own, 8 * kib);
    }
    stall(800, 1000, {"balance_dirty_pages"});
    EXPECT_GT(share_where(run(), [&](const Origin& origin) { return origin.process == culprit; }), 0.99);
}

TEST_F(Rules, AWriteLimitDoesNotExplainARead) {
    burst(100, 99, bulk);
    request(1089, 1099, own, mib).limited_cgroup = "/";
    stall(100, 1100, {"filemap_read"});
    EXPECT_EQ(share_of(run(), Cause::io_limit), 0);
}

TEST_F(Rules, ASlowLoopDeviceIsExplainedByTheDiskBeneath) {
    metadata.disks[0].beneath = 2;
    metadata.disks[0].backing_file = "/image";
    warm_up();
    burst(100, 100, bulk, 1);
    request(100, 1100, own, 8 * kib);
    stall(100, 1100);
    EXPECT_GT(share_of(run(), bulk), 0.99);
}

TEST_F(Rules, LostEventsMakeAWaitAndTheNextFlushUnexplained) {
    warm_up();
    burst(100, 50, bulk);
    events.emplace_back(Loss{at(300), span(10), 7, "ring_full"});
    stall(100, 600);
    flush(700, 1000);
    stall(700, 1000, {"blkdev_issue_flush"});
    run();
    EXPECT_EQ(share_of(calls.at(0), Cause::unexplained, Detail::lost_events), 1);
    EXPECT_GT(share_of(calls.at(1), Cause::unexplained, Detail::lost_events), 0.99);
}

TEST_F(Rules, TheFirstFlushMayPayForWritesFromBeforeTheTrace) {
    flush(10, 1010);
    stall(10, 1010, {"blkdev_issue_flush"});
    EXPECT_GT(share_of(run(), Cause::unexplained, Detail::before_trace), 0.98);
}

TEST_F(Rules, AHookedCallIsOneStallWithItsRunningTime) {
    burst(0, 100, bulk);
    stall(100, 400).bracketed = true;
    stall(500, 800).bracketed = true;
    events.emplace_back(Call{.time = at(900), .duration = span(800), .site = commit});
    const BlamedCall& call = run();
    EXPECT_EQ(calls.size(), 1U);
    EXPECT_FALSE(call.inferred);
    EXPECT_EQ(share_of(call, Cause::cpu, Detail::running), 0.25);
}

TEST_F(Rules, SleepsOfOneCallAreJoinedAndMarkedInferred) {
    burst(0, 100, bulk);
    stall(100, 400);
    for (const double seen : {500, 600, 700}) stall(401, seen).unfinished = true;
    stall(401, 800).continues = true;
    stall(801, 900);
    const BlamedCall& call = run();
    EXPECT_EQ(calls.size(), 2U);
    EXPECT_TRUE(call.inferred);
    EXPECT_EQ(call.span.length(), span(700));
}

TEST_F(Rules, AWaitThatOutlastsTheTraceIsAnUnfinishedStall) {
    warm_up();
    for (const double seen : {1000.0, 1100.0}) {
        stall(100, seen).unfinished = true;
        request(100, seen, share(Origin{Cause::unexplained, Detail::unknown_origin}), 0).unfinished = true;
    }
    const BlamedCall& call = run();
    EXPECT_TRUE(call.unfinished);
    EXPECT_EQ(call.span.length(), span(1000));
    EXPECT_GT(share_of(call, Cause::device), 0.9);
}

TEST_F(Rules, FiltersNarrowTheVictimsButNotTheCulprits) {
    metadata.victims.comms = {"victim"};
    burst(0, 100, bulk);
    sleep(0, 1000, share(Site{culprit, 20, CallName::fsync, "/big", 1, true}), {"blk_mq_get_tag"});
    stall(500, 1000, {"wbt_wait"});
    EXPECT_EQ(share_of(run(), bulk), 1);
    EXPECT_EQ(calls.size(), 1U);
}

TEST(BlameTest, KeepsItsTotalAndItsLargestShareWhenItOverflows) {
    Blame blame(16);
    const OriginRef largest = flush_by(process(1, "large"), "/large");
    for (std::uint32_t file = 0; file < 5000; ++file) {
        blame.add(flush_by(process(file + 2, "small"), "/" + std::to_string(file)), 1);
        if (file == 2500) blame.add(largest, 100000);
    }
    EXPECT_LE(blame.shares().size(), 16U);
    EXPECT_EQ(blame.total(), 105000);
    EXPECT_EQ(std::ranges::max(blame.shares(), {}, &Share::amount).origin, largest);
}

}  // namespace
}  // namespace wbt
