// Many waiters at once, and many requests of one waiter.
#include <gtest/gtest.h>

#include <random>

#include "analysis/attribution/span_cache.h"
#include "tests/unit/attribution/scene.h"

namespace wbt {
namespace {

class Crowd : public testing::Test, public Scene {
  protected:
    SiteRef thread(std::uint32_t tid, CallName call = CallName::fdatasync) const {
        return share(Site{victim, tid, call, "/wal", 1, true});
    }

    double share_in_all(Cause cause) {
        run();
        double micros = 0;
        for (const BlamedCall& call : calls)
            micros += share_of(call, cause) * static_cast<double>(call.span.length());
        return micros / waited;
    }
};

TEST(SpanCache, GivesWhatItsSourceGivesAndAsksItSeldom) {
    const std::array origins{flush_by(process(1, "one"), "/1"), flush_by(process(2, "two"), "/2")};
    constexpr Micros change = 777'777;
    Micros asked = 0;
    const SpanCache::Source source{
        0, [&](Span span, Blame& blame) {
            asked += span.length();
            blame.add(origins[0], static_cast<double>(span.within({0, change}).length()));
            blame.add(origins[1], static_cast<double>(span.within({change, INT64_MAX}).length()));
        }};
    SpanCache cache;
    std::mt19937 random(1);
    Micros wanted = 0;
    for (int round = 0; round < 2000; ++round) {
        const Micros from = std::uniform_int_distribution<Micros>(0, second)(random);
        const Span span{from, from + std::uniform_int_distribution<Micros>(1, second)(random)};
        Blame blame;
        cache.add(source, span, 2 * second - 5000, blame);
        ASSERT_EQ(blame.total(), span.length());
        const double first = blame.shares()[0].origin == origins[0] ? blame.shares()[0].amount : 0;
        ASSERT_EQ(first, std::max<Micros>(span.within({0, change}).length(), 0));
        wanted += span.length();
    }
    EXPECT_LT(asked, wanted / 50);
}

TEST_F(Crowd, ALongQueueForALockIsFollowedToTheHoldersDisk) {
    constexpr std::uint32_t threads = 300;
    for (std::uint32_t turn = 0; turn < 10 * threads; ++turn) {
        const double got = 100.0 + turn;
        const SiteRef site = thread(100 + turn % threads, CallName::write);
        Sleep& queued = sleep(std::max(got - (threads - 1), 99.0), got, site, {"xfs_ilock"}, false);
        queued.waker_tid = 100 + (turn + threads - 1) % threads;
        queued.waker = victim;
        request(got, got + 1, bulk, 8 * kib);
        sleep(got, got + 1, site, {"folio_wait_stable"});
    }
    EXPECT_GT(share_in_all(Cause::app_flush), 0.98);
}

TEST_F(Crowd, ADiskThatFrozeIsBlamedForEveryWaiter) {
    warm_up();
    request(100, 1100, own, 8 * kib);
    for (std::uint32_t tid = 100; tid < 300; ++tid)
        sleep(100, 1100, thread(tid), {"__filemap_fdatawait_range"});
    EXPECT_GT(share_in_all(Cause::device), 0.98);
}

TEST_F(Crowd, ADiskThatIdlesWhileItsSlotsHoldersAwaitACpuIsExplained) {
    sleep(100, 200, thread(100), {"wbt_wait"}).run_queue = span(100);
    stall(100, 200, {"wbt_wait"});
    EXPECT_EQ(share_of(run(), Cause::cpu, Detail::run_queue), 1);
}

class Asynchronous : public Crowd {
  protected:
    const SiteRef submitter = thread(10, CallName::io_submit);
    const OriginRef direct = share(Origin{Cause::other_io, Detail::direct_write, victim, "/wal"});
};

TEST_F(Asynchronous, RequestsInFlightTogetherAreOneWait) {
    burst(100, 50, bulk);
    for (int next = 0; next < 4; ++next)
        request(100 + next, 600.1 + next / 10.0, direct, 8 * kib).waiter = submitter;
    const BlamedCall& call = run();
    EXPECT_EQ(calls.size(), 1U);
    EXPECT_TRUE(call.is_stall);
    EXPECT_GT(share_of(call, bulk), 0.95);
    EXPECT_NEAR(waited, 500'000, 1000);
}

TEST_F(Asynchronous, ASlowRequestIsNotHiddenByThoseThatPassIt) {
    for (double time = 100; time < 1100; time += 2)
        request(time, time + 2, direct, 8 * kib).waiter = submitter;
    request(101, 1101, direct, 8 * kib).waiter = submitter;
    EXPECT_EQ(run().span.length(), second);
}

TEST_F(Asynchronous, OneThatNeverCompletesIsAnUnfinishedStall) {
    warm_up();
    Request& stuck = request(100, 3100, direct, 0);
    stuck.unfinished = true;
    stuck.waiter = submitter;
    const BlamedCall& call = run();
    EXPECT_TRUE(call.unfinished);
    EXPECT_GT(share_of(call, Cause::device), 0.9);
}

}  // namespace
}  // namespace wbt
