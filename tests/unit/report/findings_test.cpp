#include "analysis/report/findings.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <gmock/gmock.h>

#include "tests/unit/attribution/scene.h"

namespace wbt {
namespace {

// Of the scene's disks the first has a write cache, and the second has none.
class Findings : public testing::Test, public Scene {
  protected:
    // A call of 1 ms that wrote something, after the previous one.
    Call next(CallName name, const std::string& path = "/db/wal", std::uint32_t disks = 1) {
        now += 10 * millisecond;
        return {.time = now,
                .duration = millisecond,
                .site = share(Site{victim, 10, name, path, disks, true}),
                .submitted_bytes = 8 * kib,
                .had_dirty_pages = true};
    }

    template <class Change>
    void repeat(int count, CallName name, Change change) {
        for (int made = 0; made < count; ++made) {
            Call call = next(name);
            change(call);
            tracker.add(call);
        }
    }

    void fail(CallName name, int error, std::uint32_t flags = 0) {
        repeat(1, name, [&](Call& call) { call.result = -error, call.flags = flags; });
    }

    void flush_now(std::uint32_t disk = 0) {
        tracker.add(Request{now, 0, 0, disk, Operation::flush, 0, own});
    }

    static void unchanged(Call&) {}
    static void writes_nothing(Call& call) { call.submitted_bytes = 0; }
    static void starts_nothing(Call& call) { call.submitted_bytes = 0, call.flags = SYNC_FILE_RANGE_WRITE; }

    // Each kind with its count. The tracker then starts afresh.
    std::string found() {
        std::string text;
        for (const Finding& finding : std::exchange(tracker, FindingTracker(metadata)).finish())
            text += fmt::format("{}{} {}", text.empty() ? "" : ", ", name_of(finding.kind), finding.count);
        return text;
    }

    FindingTracker tracker{metadata};
    Micros now = start;
};

TEST_F(Findings, AFailedSyncIsOneOnlyForAnErrorOfWriting) {
    for (const int error : {EIO, ENOSPC, EDQUOT, EROFS, EUCLEAN}) fail(CallName::fsync, error);
    EXPECT_EQ(found(), "sync_failed 5");
    for (const int error : {EINVAL, EBADF, EINTR, ESPIPE, ENOSYS}) fail(CallName::fsync, error);
    fail(CallName::fallocate, ENOSPC);
    EXPECT_EQ(found(), "");
}

TEST_F(Findings, EachKeepsItsFirstCaseAndTheEarliestComesFirst) {
    fail(CallName::fdatasync, EIO);
    fail(CallName::sync_file_range, EIO, SYNC_FILE_RANGE_WAIT_AFTER);
    fail(CallName::fsync, EIO);
    const Finding first = tracker.finish().at(0);
    EXPECT_EQ(first.site->call, CallName::fdatasync);
    EXPECT_DOUBLE_EQ(first.first_s, 0.009);
    EXPECT_EQ(found(), "sync_failed 2, error_consumed 1");
}

TEST_F(Findings, OnlyARangeSyncThatWaitsUsesUpTheError) {
    fail(CallName::sync_file_range, EIO, SYNC_FILE_RANGE_WAIT_BEFORE);
    EXPECT_EQ(found(), "error_consumed 1");
    fail(CallName::sync_file_range, EIO, SYNC_FILE_RANGE_WRITE);
    EXPECT_EQ(found(), "sync_failed 1");
}

TEST_F(Findings, TheRetryOfAFailedSyncIsOneIfItWritesNothing) {
    fail(CallName::fsync, EIO);
    repeat(2, CallName::fsync, writes_nothing);
    EXPECT_EQ(found(), "sync_failed 1, sync_after_failure 1");

    fail(CallName::fsync, EIO);
    repeat(1, CallName::sync_file_range, writes_nothing);
    Call other_file = next(CallName::fsync, "/db/table");
    writes_nothing(other_file);
    tracker.add(other_file);
    repeat(1, CallName::fsync, unchanged);
    EXPECT_EQ(found(), "sync_failed 1");
}

TEST_F(Findings, OneIdleRangeSyncIsEnoughOnAnOverlay) {
    repeat(1, CallName::sync_file_range, [](Call& call) { starts_nothing(call), call.on_overlay = true; });
    EXPECT_EQ(found(), "range_sync_no_io 1");
}

TEST_F(Findings, IdleRangeSyncsElsewhereTakeFiveAndNoneThatWrote) {
    repeat(4, CallName::sync_file_range, starts_nothing);
    EXPECT_EQ(found(), "");
    repeat(5, CallName::sync_file_range, starts_nothing);
    EXPECT_EQ(found(), "range_sync_no_io 5");
    repeat(5, CallName::sync_file_range, starts_nothing);
    tracker.add(Request{.time = now, .origin = flush_by(victim, "/db/wal", Detail::sync_file_range)});
    EXPECT_EQ(found(), "");
}

TEST_F(Findings, ARangeSyncWithNothingToStartIsNone) {
    repeat(5, CallName::sync_file_range,
           [](Call& call) { starts_nothing(call), call.had_dirty_pages = false; });
    repeat(5, CallName::sync_file_range,
           [](Call& call) { writes_nothing(call), call.flags = SYNC_FILE_RANGE_WAIT_AFTER; });
    EXPECT_EQ(found(), "");
}

TEST_F(Findings, ASyncNeedsAFlushOrAFuaWriteOfItsOwnDiskWhileItRuns) {
    repeat(5, CallName::fsync, [&](Call&) { flush_now(); });
    EXPECT_EQ(found(), "");
    repeat(5, CallName::fsync, [&](Call&) { tracker.add(Request{.time = now, .origin = own, .fua = true}); });
    EXPECT_EQ(found(), "");
    flush_now();
    repeat(5, CallName::fsync, [&](Call&) { flush_now(1); });
    EXPECT_EQ(found(), "sync_without_flush 5");
    repeat(5, CallName::fsync, writes_nothing);
    EXPECT_EQ(found(), "sync_without_flush 5") << "a worker wrote its dirty pages";
}

TEST_F(Findings, TheFirstDisksFlushDoesNotCountForTheSecond) {
    metadata.disks[1].write_cache = true;
    tracker = FindingTracker(metadata);
    for (int made = 0; made < 5; ++made) {
        const Call call = next(CallName::fsync, "/second/wal", 2);
        flush_now(0);
        tracker.add(call);
    }
    EXPECT_EQ(found(), "sync_without_flush 5");
}

TEST_F(Findings, NoFlushIsDueForACleanFileOrADiskWithoutACache) {
    repeat(5, CallName::fsync, [](Call& call) { writes_nothing(call), call.had_dirty_pages = false; });
    for (int made = 0; made < 5; ++made) tracker.add(next(CallName::fsync, "/plain/wal", 2));
    EXPECT_EQ(found(), "");
}

TEST_F(Findings, AFlushThatMayHaveGoneUnseenIsNotMissing) {
    repeat(5, CallName::fsync, [&](Call&) { tracker.add(Loss{now, 1, 1, "ring_full"}); });
    EXPECT_EQ(found(), "");
    repeat(5, CallName::fsync, [](Call& call) { call.duration = second; });
    EXPECT_EQ(found(), "") << "they began before the trace";
}

TEST_F(Findings, APatternTakesNineCallsInTen) {
    for (const int flushed : {2, 3}) {
        repeat(flushed, CallName::fsync, [&](Call&) { flush_now(); });
        repeat(20 - flushed, CallName::fsync, unchanged);
        EXPECT_EQ(found(), flushed == 2 ? "sync_without_flush 18" : "");
    }
}

TEST_F(Findings, PatternsAreJudgedByDirectoryAndThenAddedUp) {
    repeat(50, CallName::fsync, [&](Call&) { flush_now(); });
    for (int file = 0; file < 10; ++file)
        tracker.add(next(CallName::fsync, fmt::format("/logs{}/{}", file % 2, file)));
    EXPECT_EQ(found(), "sync_without_flush 10");
}

TEST_F(Findings, AGrowingLogTakesAnFdatasyncGrowthAndACommitOnItsDisk) {
    const auto after = [&](CallName name, bool grew, std::uint32_t disks) {
        repeat(5, name, [&](Call& call) {
            call.file_grew = grew;
            flush_now();
            tracker.add(Commit{.time = now, .disks = disks});
        });
        return found();
    };
    EXPECT_EQ(after(CallName::fdatasync, true, 1), "growing_log 5");
    EXPECT_EQ(after(CallName::fsync, true, 1), "");
    EXPECT_EQ(after(CallName::fdatasync, false, 1), "");
    EXPECT_EQ(after(CallName::fdatasync, true, 2), "");
}

}  // namespace
}  // namespace wbt
