// The part of a wait for the disk that nobody else's work explains.
#include <gtest/gtest.h>

#include "tests/unit/attribution/scene.h"

namespace wbt {
namespace {

class OwnWork : public testing::Test, public Scene {
  protected:
    // Of a wait of 0.5 ms on an idle disk.
    std::string cause_in(CallName call, const char* frame) {
        Explainer explainer(metadata);
        const Span whole{at(100), at(100.5)};
        const WaitKind kind = classify({.stack = share(Stack{{frame}}), .io_wait = true});
        Blame blame;
        explainer.explain({.span = whole,
                           .woken = whole.to,
                           .kind = kind,
                           .site = share(Site{victim, 10, call}),
                           .disks = 1},
                          whole, blame);
        const Origin& origin = *blame.shares().at(0).origin;
        return name_of(origin.cause) + " " + name_of(origin.detail);
    }

    // A disk with a latency of 20 ms, which serves many requests at once.
    void crowd(const OriginRef& origin) {
        warm_up(20);
        for (int write = 0; write < 400; ++write) request(100 + write, 120 + write, origin, 8 * kib);
    }
};

TEST_F(OwnWork, TheMomentThatTheIoPathTakesIsNamedAfterWhatTheTaskDid) {
    EXPECT_EQ(cause_in(CallName::fsync, "io_schedule"), "app_flush fsync");
    EXPECT_EQ(cause_in(CallName::write, "iomap_dio_rw"), "other_io direct_write");
    EXPECT_EQ(cause_in(CallName::read, "iomap_dio_rw"), "other_io read");
    EXPECT_EQ(cause_in(CallName::page_fault, "filemap_fault"), "other_io read");
    EXPECT_EQ(cause_in(CallName::ioctl, "blkdev_issue_discard"), "other_io discard");
    EXPECT_EQ(cause_in(CallName::write, "xlog_grant_head_wait"), "journal log_space");
    EXPECT_EQ(cause_in(CallName::fsync, "xfs_buf_iowait"), "journal commit");
    EXPECT_EQ(cause_in(CallName::none, "io_schedule"), "journal commit");
    EXPECT_EQ(cause_in(CallName::write, "io_schedule"), "unexplained disk_idle");
}

TEST_F(OwnWork, ALongWaitOnAnIdleDiskIsUnexplained) {
    burst(100, 2, bulk);
    stall(100, 140);
    const BlamedCall& call = run();
    EXPECT_EQ(share_of(call, bulk), 0.5);
    EXPECT_EQ(share_of(call, Cause::unexplained, Detail::disk_idle), 0.5);
}

TEST_F(OwnWork, TheJournalMayLeaveTheDiskIdleForAWhileIfItThenEnds) {
    stall(100, 600, {"xfs_log_force"}, false);
    stall(700, 790, {"xfs_log_force"}, false);
    stall(800, 880, {"xfs_log_force"}, false).unfinished = true;
    EXPECT_EQ(share_of(run(), Cause::unexplained, Detail::disk_idle), 1);
    EXPECT_EQ(share_of(calls.at(1), Cause::journal, Detail::commit), 1);
    EXPECT_EQ(share_of(calls.at(2), Cause::unexplained, Detail::disk_idle), 1);
}

TEST_F(OwnWork, AWaitForASlotHasNoRequestOfItsOwnToExcuseOthers) {
    crowd(bulk);
    stall(300, 320, {"blk_mq_get_tag"});
    EXPECT_EQ(share_of(run(), bulk), 1);
}

TEST_F(OwnWork, ASlowWritesLatencyExcusesNothingInARead) {
    crowd(bulk);
    stall(300, 320, {"filemap_read"});
    EXPECT_EQ(share_of(run(), bulk), 1);
}

TEST_F(OwnWork, ACommitIsPartOfASyncAndKeepsItsName) {
    crowd(share(Origin{Cause::journal, Detail::commit}));
    stall(300, 320);
    EXPECT_EQ(share_of(run(), Cause::journal, Detail::commit), 1);
}

TEST_F(OwnWork, AWaitForLogSpaceRenamesTheJournalsWritesButNotAFiles) {
    const OriginRef ordered = share(Origin{Cause::journal, Detail::ordered_data, culprit, "/big"});
    burst(100, 3, share(Origin{Cause::journal, Detail::metadata}));
    burst(130, 7, ordered);
    stall(100, 200, {"xlog_grant_head_wait"}, false);
    const BlamedCall& call = run();
    EXPECT_EQ(share_of(call, Cause::journal, Detail::log_space), 0.3);
    EXPECT_EQ(share_of(call, ordered), 0.7);
}

TEST_F(OwnWork, IsMarkedByProcessAndNotByAReusedPid) {
    const auto born = [](std::uint32_t birth) { return share(Process{10, "victim", "/", "", birth}); };
    burst(100, 3, flush_by(born(2), "/table"));
    burst(130, 7, flush_by(born(1), "/table"));
    sleep(100, 200, share(Site{born(2), 11, CallName::fsync, "/wal", 1, true}), {"blk_mq_get_tag"});
    double own_micros = 0;
    for (const Share& share : run().blame.shares()) own_micros += share.own ? share.amount : 0;
    EXPECT_EQ(own_micros, 30000);
}

}  // namespace
}  // namespace wbt
