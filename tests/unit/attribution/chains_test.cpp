// Waits for another task (rule 6).
#include <gtest/gtest.h>

#include "tests/unit/attribution/scene.h"

namespace wbt {
namespace {

class Chains : public testing::Test, public Scene {
  protected:
    // The first disk writes the culprit's file from 100 to 1100.
    Chains() { burst(100, 100, bulk); }

    static SiteRef thread(std::uint32_t tid, std::uint32_t disks = 1, CallName call = CallName::write) {
        return share(Site{process(tid, "holder"), tid, call, "/held", disks});
    }

    // The victim waits for a lock behind so many others, of which the last waits for the disk.
    void queue_behind(std::uint32_t holders) {
        sleep(100, 1100, thread(100 + holders), {"blk_mq_get_tag"});
        for (std::uint32_t tid = 101; tid < 100 + holders; ++tid)
            sleep(100, 1100, thread(tid), {"xfs_ilock"}, false).waker_tid = tid + 1;
        stall(100, 1100, {"xfs_ilock"}, false).waker_tid = 101;
    }
};

TEST_F(Chains, AQueueIsFollowedToItsHead) {
    queue_behind(64);
    EXPECT_EQ(share_of(run(), bulk), 1);
}

TEST_F(Chains, OneThatIsTooLongIsUnexplained) {
    queue_behind(65);
    EXPECT_EQ(share_of(run(), Cause::unexplained, Detail::long_chain), 1);
}

TEST_F(Chains, AHoldersShortSleepsCountToo) {
    for (int nap = 0; nap < 1000; ++nap) sleep(100 + nap, 100.5 + nap, thread(30), {"blk_mq_get_tag"});
    stall(100, 1100, {"xfs_ilock"}, false).waker_tid = 30;
    EXPECT_NEAR(share_of(run(), bulk), 0.5, 1e-6);
}

TEST_F(Chains, AHoldersWholeSleepReplacesItsSightings) {
    for (const double seen : {300, 500})
        sleep(100, seen, thread(30), {"some_future_function"}, false).unfinished = true;
    sleep(100, 600, thread(30), {"blk_mq_get_tag"});
    stall(100, 600, {"xfs_ilock"}, false).waker_tid = 30;
    EXPECT_EQ(share_of(run(), bulk), 1);
}

TEST_F(Chains, WhoeverReleasedALockIsOnlyInferredToHaveHeldIt) {
    Sleep& wait = stall(100, 1100, {"xfs_ilock"}, false);
    wait.waker = culprit;
    wait.waker_tid = 20;
    EXPECT_EQ(share_of(run(), share(Origin{Cause::lock, Detail::inode, culprit, "/wal", true})), 1);
}

TEST_F(Chains, ATaskThatWokeItselfIsNoChain) {
    stall(100, 1100, {"xfs_ilock"}, false).waker_tid = 10;
    EXPECT_EQ(share_of(run(), Cause::lock, Detail::inode), 1);
}

TEST_F(Chains, ALockStillHeldBlamesNobody) {
    stall(100, 1100, {"xfs_ilock"}, false).unfinished = true;
    EXPECT_EQ(share_of(run(), Cause::unexplained, Detail::lock_still_held), 1);
}

TEST_F(Chains, OnlyALocksHolderIsFollowedToAnotherDisk) {
    const OriginRef elsewhere = flush_by(process(40, "backup"), "/backup");
    burst(100, 100, elsewhere, 1);
    sleep(100, 700, thread(30, 2), {"blk_mq_get_tag"});
    sleep(700, 1100, thread(30, 2), {"blk_mq_get_tag"});
    stall(100, 700, {"xfs_ilock"}, false).waker_tid = 30;
    stall(700, 1100, {"do_get_write_access"}).waker_tid = 30;
    EXPECT_EQ(share_of(run(), elsewhere), 1);
    EXPECT_EQ(share_of(calls.at(1), bulk), 1);
}

TEST_F(Chains, AJournalThatWasNotSeenToWaitWaitedForTheDisk) {
    stall(100, 1100, {"jbd2_log_wait_commit"}, false);
    EXPECT_EQ(share_of(run(), bulk), 1);
}

TEST_F(Chains, AJournalThatHasNotWrittenYetIsOnItsWaitersDisk) {
    sleep(100, 1100, thread(5, 0, CallName::none), {"jbd2_journal_wait_updates"}, false).run_queue =
        span(250);
    stall(100, 1100, {"jbd2_log_wait_commit"}, false).waker_tid = 5;
    EXPECT_EQ(share_of(run(), Cause::cpu, Detail::run_queue), 0.25);
}

TEST_F(Chains, AFrozenWriterWaitsForWhatTheFreezerWaitsFor) {
    sleep(100, 700, thread(30, 1, CallName::freeze), {"sync_inodes_sb"}, false);
    stall(100, 1100, {"percpu_rwsem_wait"}, false);
    const BlamedCall& call = run();
    EXPECT_EQ(share_of(call, bulk), 0.6);
    EXPECT_EQ(share_of(call, Cause::lock, Detail::freeze), 0.4);
}

class Freezes : public Chains {
  protected:
    const Origin& after_freezing(std::uint32_t disks, int result) {
        const SiteRef freezing = thread(30, disks, CallName::freeze);
        sleep(50, 52, freezing, {"synchronize_rcu"}, false).bracketed = true;
        events.emplace_back(Call{at(53), span(4), freezing, result});
        stall(100, 1100, {"percpu_rwsem_wait"}, false);
        return *run().blame.shares().at(0).origin;
    }
};

TEST_F(Freezes, OneThatSucceededNamesItsCallerForCertain) {
    const Origin& origin = after_freezing(1, 0);
    ASSERT_NE(origin.process, nullptr);
    EXPECT_EQ(std::tuple(origin.detail, origin.process->pid, origin.inferred),
              std::tuple(Detail::freeze, 30U, false));
}

TEST_F(Freezes, OneThatFailedNamesNobody) {
    EXPECT_EQ(after_freezing(1, -EBUSY).key, share(Origin{Cause::lock, Detail::freeze})->key);
}

TEST_F(Freezes, OneOfAnotherDiskNamesNobody) {
    EXPECT_EQ(after_freezing(2, 0).key, share(Origin{Cause::lock, Detail::freeze})->key);
}

}  // namespace
}  // namespace wbt
