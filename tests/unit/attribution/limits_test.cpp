// Waits that the kernel imposes: a cgroup's limits, and the throttling of dirty pages.
#include <gtest/gtest.h>

#include "tests/unit/attribution/scene.h"

namespace wbt {
namespace {

class Limits : public testing::Test, public Scene {
  protected:
    Request& held_back(const OriginRef& origin, const std::string& cgroup, double done = 1100,
                       std::uint32_t disk = 0) {
        Request& bio = request(done - 10, done, origin, mib, disk);
        bio.limited_cgroup = cgroup;
        return bio;
    }

    double limited() { return share_of(run(), Cause::io_limit); }
    static OriginRef limit_of(const std::string& cgroup) {
        return share(Origin{Cause::io_limit, Detail::none, nullptr, cgroup});
    }
};

TEST_F(Limits, OurCgroupsLimitIsOursWhoeverWrote) {
    held_back(bulk, "/batch", 1090);
    held_back(bulk, "/");
    stall(100, 1100);
    EXPECT_EQ(share_of(run(), limit_of("/")), 0.99);
}

TEST_F(Limits, ALimitOnOurFileIsOurs) {
    held_back(flush_by(culprit, "/wal"), "/batch");
    stall(100, 1100);
    EXPECT_EQ(share_of(run(), limit_of("/batch")), 0.99);
}

TEST_F(Limits, ALimitOnOurOwnWriteIsOurs) {
    held_back(flush_by(victim, "/table"), "/batch");
    stall(100, 1100);
    EXPECT_EQ(limited(), 0.99);
}

TEST_F(Limits, TimeInTheQueueComesAfterTheLimit) {
    held_back(own, "/").queued = span(90);
    stall(100, 1100);
    EXPECT_EQ(limited(), 0.9);
}

TEST_F(Limits, OneThatEndedLongBeforeTheWaitOrOnAnotherDiskIsNotItsCause) {
    held_back(own, "/", 1000);
    held_back(own, "/", 1100, 1);
    stall(100, 1100);
    EXPECT_EQ(limited(), 0);
}

TEST_F(Limits, TheJournalWaitsForEverybodysLimitedPages) {
    held_back(bulk, "/batch");
    sleep(100, 1100, share(Site{process(5, "jbd2/sda-8"), 5, CallName::none, "", 1}),
          {"filemap_fdatawait_range"});
    stall(100, 1100, {"jbd2_log_wait_commit"}, false).waker_tid = 5;
    EXPECT_EQ(limited(), 0.99);
}

TEST_F(Limits, SoDoesASyncOfTheFileSystemButNotOfOneFile) {
    held_back(bulk, "/batch");
    const auto syncfs = [&](std::uint32_t tid) {
        return share(Site{victim, tid, CallName::syncfs, "", 1, true});
    };
    stall(100, 1100, {"btrfs_start_ordered_extent"});
    sleep(100, 1100, syncfs(11), {"btrfs_start_ordered_extent"});
    sleep(100, 1100, syncfs(12), {"wb_wait_for_completion"});
    EXPECT_EQ(limited(), 0);
    EXPECT_EQ(share_of(calls.at(1), Cause::io_limit), 0.99);
    EXPECT_EQ(share_of(calls.at(2), Cause::io_limit), 0.99);
}

TEST_F(Limits, ABudgetNamesTheWaitersCgroup) {
    burst(100, 100, bulk);
    stall(100, 1100, {"ioc_rqos_throttle"});
    EXPECT_EQ(share_of(run(), share(Origin{Cause::io_limit, Detail::io_dot_cost, nullptr, "/"})), 1);
}

class Throttling : public Limits {
  protected:
    const BlamedCall& pause(double from, double to) {
        stall(from, to, {"balance_dirty_pages"});
        return run();
    }

    static OriginRef dirtied(const ProcessRef& who, const std::string& path, bool inferred) {
        return share(Origin{Cause::kernel_writeback, Detail::dirty_throttle, who, path, inferred});
    }

    const OriginRef background = share(Origin{Cause::kernel_writeback, Detail::background, culprit, "/big"});
};

TEST_F(Throttling, BehindALimitIsTheLimits) {
    held_back(background, "/", 800);
    EXPECT_EQ(share_of(pause(1000, 1100), limit_of("/")), 1);
}

TEST_F(Throttling, BetweenTheFlushersBurstsGoesToTheLastOne) {
    burst(100, 10, background);
    EXPECT_EQ(share_of(pause(500, 600), dirtied(culprit, "/big", false)), 1);
}

TEST_F(Throttling, WhoFlushesAFileIsOnlyInferredToHaveDirtiedIt) {
    burst(100, 10, bulk);
    EXPECT_EQ(share_of(pause(100, 200), dirtied(culprit, "/big", true)), 1);
}

TEST_F(Throttling, GoesToTheMakerOfManySmallFilesAndNotToACommitter) {
    for (int file = 0; file < 500; ++file) {
        const std::string path = "/layer/" + std::to_string(file);
        request(100 + file, 100.5 + file,
                share(Origin{Cause::kernel_writeback, Detail::background, culprit, path}), 4 * kib);
        request(100.5 + file, 101 + file, own, 8 * kib);
    }
    const BlamedCall& call = pause(500, 600);
    EXPECT_NEAR(share_where(call, [&](const Origin& origin) { return origin.process == culprit; }), 1, 1e-6);
    EXPECT_GT(share_of(call, dirtied(culprit, "/layer", false)), 0.8);
}

TEST_F(Throttling, IsNotACommittersWhileTheFlusherRests) {
    warm_up();
    EXPECT_EQ(share_of(pause(100, 200), dirtied(nullptr, "", true)), 1);
}

TEST_F(Throttling, IsNotTheFaultOfReadersOrOfWritesWithoutAFile) {
    burst(100, 5, share(Origin{Cause::other_io, Detail::read, culprit, "/big"}));
    burst(150, 5, flush_by(culprit, ""));
    EXPECT_EQ(share_of(pause(100, 200), dirtied(nullptr, "", true)), 1);
}

TEST_F(Throttling, WhileTheDiskIsFrozenIsTheDevices) {
    burst(0, 10, background);
    request(100, 1100, background, mib);
    EXPECT_NEAR(share_of(pause(100, 1100), Cause::device), 0.99, 1e-6);
}

}  // namespace
}  // namespace wbt
