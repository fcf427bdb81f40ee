// Where a task waited, from its stack.
#include <gtest/gtest.h>

#include "tests/unit/attribution/scene.h"

namespace wbt {
namespace {

std::string kind_in(const std::vector<PublicText>& frames, bool io_wait) {
    return name_of(classify({.duration = 500, .stack = share(Stack{frames}), .io_wait = io_wait}));
}

TEST(WaitKinds, TheInnermostKnownFrameDecides) {
    EXPECT_EQ(kind_in({"io_schedule", "blk_mq_get_tag", "do_writepages"}, true), "request_slot");
    EXPECT_EQ(kind_in({"folio_wait_writeback", "do_writepages", "sync_inodes_sb"}, true),
              "page_under_writeback");
}

TEST(WaitKinds, ALockTakerCountsOnlyInnermostAndWithoutIo) {
    EXPECT_EQ(kind_in({"schedule", "rwsem_down_write_slowpath", "down_write", "ext4_map_blocks"}, false),
              "inode_lock");
    EXPECT_EQ(kind_in({"ext4_map_blocks"}, true), "io");
    EXPECT_EQ(kind_in({"some_future_function", "ext4_map_blocks"}, false), "other");
}

TEST(WaitKinds, WritebackIsKnownUnderAnyCaller) {
    EXPECT_EQ(kind_in({"folio_wait_writeback", "some_future_function"}, true), "page_under_writeback");
}

TEST(WaitKinds, Ext4WaitsInItsWritepagesForEarlierWrites) {
    EXPECT_EQ(kind_in({"ext4_do_writepages", "ext4_writepages", "do_writepages"}, false),
              "writeback_throttling");
}

TEST(WaitKinds, ALatencyTargetIsNotWritebackThrottling) {
    EXPECT_EQ(kind_in({"rq_qos_wait", "wbt_wait"}, true), "writeback_throttling");
    EXPECT_EQ(kind_in({"rq_qos_wait", "blkcg_iolatency_throttle"}, true), "io_latency");
}

TEST(WaitKinds, ACallerThatWaitsForManyThingsIsJudgedByWhatItCalled) {
    EXPECT_EQ(kind_in({"folio_wait_writeback", "ext4_page_mkwrite"}, true), "stable_page");
    EXPECT_EQ(kind_in({"ext4_page_mkwrite"}, true), "stable_page");
    EXPECT_EQ(kind_in({"__folio_lock", "ext4_page_mkwrite"}, true), "page_lock");
    EXPECT_EQ(kind_in({"some_future_function", "do_writepages"}, false), "other");
}

TEST(WaitKinds, TheJournalsOnlyWaitWithoutIoIsForItsHandles) {
    EXPECT_EQ(kind_in({"jbd2_journal_commit_transaction"}, true), "journal_write");
    EXPECT_EQ(kind_in({"jbd2_journal_commit_transaction"}, false), "journal_locked");
}

TEST(WaitKinds, ASleepWithoutAStackIsShortByItsTimeAsleep) {
    EXPECT_EQ(classify({.duration = 5000, .run_queue = 4500}), WaitKind::short_);
    EXPECT_EQ(classify({.duration = 5000}), WaitKind::other);
    EXPECT_EQ(classify({.duration = 500, .io_wait = true}), WaitKind::io);
}

}  // namespace
}  // namespace wbt
