#include "tests/unit/probe/ring.h"

namespace wbt {
namespace {

using testing::ElementsAre;

class WaitRecords : public Ring {
  protected:
    wbt_sleep asleep{.type = WBT_SLEEP,
                     .tid = nobody,
                     .time = ns(100),
                     .slept_at = ns(60),
                     .actor = actor(10, "victim"),
                     .place = {.file = 1, .disks = 5, .victim = 1, .call = WBT_CALL_FDATASYNC}};

    Sleep decoded(const auto& record) {
        send(record);
        return only<Sleep>();
    }
};

TEST_F(WaitRecords, AShortSleepHasItsSiteAndNoStack) {
    name(1, {"wal"});
    asleep.woken_at = ns(97);
    asleep.waker_tid = 30;
    const Sleep sleep = decoded(asleep);
    EXPECT_EQ(std::tuple(sleep.time, sleep.duration, sleep.run_queue), std::tuple(100000, 40000, 3000));
    EXPECT_EQ(std::tuple(sleep.stack, sleep.waker, sleep.waker_tid, sleep.unfinished),
              std::tuple(nullptr, nullptr, 30U, false));
    const Site& site = *sleep.site;
    EXPECT_EQ(std::tuple(site.process->pid, site.tid, site.call, site.path, site.disks, site.victim),
              std::tuple(10U, nobody, CallName::fdatasync, "/wal", 5U, true));
}

TEST_F(WaitRecords, ASleepKeepsEachFlag) {
    const auto flags = [&](const wbt_sleep& record) {
        const Sleep sleep = decoded(record);
        return std::tuple(sleep.io_wait, sleep.continues, sleep.bracketed);
    };
    EXPECT_EQ(flags({.type = WBT_SLEEP, .io_wait = 1}), std::tuple(true, false, false));
    EXPECT_EQ(flags({.type = WBT_SLEEP, .continues = 1}), std::tuple(false, true, false));
    EXPECT_EQ(flags({.type = WBT_SLEEP, .bracketed = 1}), std::tuple(false, false, true));
}

TEST_F(WaitRecords, TimeInTheRunQueueLiesWithinTheSleep) {
    EXPECT_EQ(decoded(asleep).run_queue, 0);
    asleep.woken_at = ns(50);
    EXPECT_EQ(decoded(asleep).run_queue, 40000);
}

TEST_F(WaitRecords, ALongSleepHasItsStackAndItsWaker) {
    asleep.waker_tid = 31;
    asleep.stack_bytes = 3 * sizeof(__u64);
    // The second returns to the first byte after do_fsync, and the fourth is left from another record.
    const Sleep sleep =
        decoded(wbt_long_sleep{asleep, actor(30, "holder"), {wait_at + 8, wait_at, 16, fsync_at + 8}});
    EXPECT_THAT(sleep.stack->frames, ElementsAre("folio_wait_bit", "do_fsync", "?"));
    EXPECT_EQ(std::tuple(sleep.waker->pid, sleep.waker->comm, sleep.waker_tid),
              std::tuple(30U, "holder", 31U));
}

TEST_F(WaitRecords, AnInterruptIsNoWakerAndNoFramesAreNoStack) {
    const Sleep sleep = decoded(wbt_long_sleep{asleep, actor(30, "earlier waker"), {wait_at + 8}});
    EXPECT_EQ(std::tuple(sleep.waker, sleep.stack), std::tuple(nullptr, nullptr));
}

TEST_F(WaitRecords, ThreadsAndCallsOfOneProcessAreSitesOfTheirOwn) {
    const SiteRef first = decoded(asleep).site;
    EXPECT_EQ(decoded(asleep).site, first);
    asleep.tid = 11;
    EXPECT_EQ(decoded(asleep).site->tid, 11U);
    asleep.place.call = WBT_CALL_WRITE;
    const SiteRef last = decoded(asleep).site;
    EXPECT_EQ(std::tuple(last->call, last->process), std::tuple(CallName::write, first->process));
}

TEST_F(WaitRecords, NeitherAKernelThreadNorANeighbourIsAVictim) {
    asleep.place = {.victim = 1, .call = WBT_CALL_NONE};
    EXPECT_FALSE(decoded(asleep).site->victim);
    asleep.place = {.victim = 0, .call = WBT_CALL_FSYNC};
    EXPECT_FALSE(decoded(asleep).site->victim);
}

TEST_F(WaitRecords, AnUnknownTaskInAnUnknownCallStillHasASite) {
    const SiteRef site = decoded(wbt_sleep{.type = WBT_SLEEP, .place = {.call = 200}}).site;
    ASSERT_NE(site->process, nullptr);
    EXPECT_EQ(std::tuple(site->process->pid, site->call), std::tuple(0U, CallName::other));
}

TEST_F(WaitRecords, AReturnBecomesACall) {
    send(wbt_return{.type = WBT_RETURN,
                    .tid = 11,
                    .time = ns(100),
                    .entered_at = ns(70),
                    .actor = actor(10, "victim"),
                    .place = {.call = WBT_CALL_SYNC_FILE_RANGE},
                    .offset = 8 * gib,
                    .length = mib,
                    .submitted_bytes = 4 * kib,
                    .elsewhere = ns(9),
                    .flags = 6,
                    .result = -EIO});
    const auto call = only<Call>();
    EXPECT_EQ(std::tuple(call.time, call.duration, call.elsewhere), std::tuple(100000, 30000, 9000));
    EXPECT_EQ(std::tuple(call.site->process->pid, call.site->tid, call.site->call),
              std::tuple(10U, 11U, CallName::sync_file_range));
    EXPECT_EQ(std::tuple(call.offset, call.length, call.submitted_bytes, call.flags, call.result),
              std::tuple(8 * gib, mib, 4 * kib, 6U, -EIO));
}

TEST_F(WaitRecords, AReturnKeepsEachFlag) {
    const auto flags = [&](const wbt_return& record) {
        send(record);
        const auto call = only<Call>();
        return std::tuple(call.had_dirty_pages, call.file_grew, call.on_overlay);
    };
    EXPECT_EQ(flags({.type = WBT_RETURN, .had_dirty_pages = 1}), std::tuple(true, false, false));
    EXPECT_EQ(flags({.type = WBT_RETURN, .file_grew = 1}), std::tuple(false, true, false));
    EXPECT_EQ(flags({.type = WBT_RETURN, .place = {.on_overlay = 1}}), std::tuple(false, false, true));
}

TEST_F(WaitRecords, ACommitNamesItsDisksAndItsThread) {
    send(wbt_commit{.type = WBT_COMMIT, .time = ns(100), .started_at = ns(80), .disks = 6, .tid = 5});
    const auto commit = only<Commit>();
    EXPECT_EQ(std::tuple(commit.time, commit.duration, commit.disks, commit.tid),
              std::tuple(100000, 20000, 6U, 5U));
}

TEST_F(WaitRecords, AFlushersRoundSaysWhomItWasFor) {
    send(wbt_flusher{
        .type = WBT_FLUSHER,
        .time = ns(100),
        .started_at = ns(25),
        .bytes = 5 * gib,
        .origin = {.actor = actor(20, "backup"), .reason = WBT_BY_CALL, .call = WBT_CALL_SYNCFS}});
    const auto round = only<FlusherWork>();
    EXPECT_EQ(std::tuple(round.time, round.duration, round.bytes), std::tuple(100000, 75000, 5 * gib));
    EXPECT_EQ(std::tuple(round.origin->cause, round.origin->detail, round.origin->process->pid),
              std::tuple(Cause::app_flush, Detail::syncfs, 20U));
}

}  // namespace
}  // namespace wbt
