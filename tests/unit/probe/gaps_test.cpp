// What the ring does not hold: the records that were lost, and those that are not written yet.
#include "tests/unit/probe/ring.h"
#include "userspace/sys/pid_namespace.h"

namespace wbt {
namespace {

class Losses : public Ring {
  protected:
    using Pieces = std::vector<std::tuple<Micros, Micros, std::uint64_t, std::string>>;

    Pieces pieces() {
        Pieces seen;
        for (const Loss& loss : all<Loss>())
            seen.emplace_back(loss.time - loss.duration, loss.time, loss.count, loss.counter);
        return seen;
    }
};

TEST_F(Losses, ALongOneIsCutIntoAdjoiningPiecesAndCountedOnce) {
    losses[WBT_LOST_RING_FULL] = {.count = 9, .first_at = ns(100), .last_at = ns(150)};
    EXPECT_EQ(pieces(), (Pieces{{99999, 119999, 0, "ring_full"},
                                {119999, 139999, 0, "ring_full"},
                                {139999, 150000, 9, "ring_full"}}));
}

TEST_F(Losses, ASingleOneCoversItsMomentAndNamesItsLimit) {
    losses[WBT_LOST_TABLE_FULL] = {.count = 1, .first_at = ns(100), .last_at = ns(100)};
    EXPECT_EQ(pieces(), (Pieces{{99999, 100000, 1, "thread_table_full"}}));
}

TEST_F(Losses, AreReportedAlsoWhenTheRingWasLeftUnfinished) {
    EXPECT_TRUE(decoder.drain());
    EXPECT_EQ(events.size(), 0U);
    caught_up = false;
    losses.fill({.count = 1, .first_at = ns(100), .last_at = ns(100)});
    EXPECT_FALSE(decoder.drain());
    EXPECT_EQ(events.size(), 2U);
}

class Sightings : public Ring {
  protected:
    wbt_sleep& sleep_since(__u64 ms) {
        const auto tid = static_cast<__u32>(nobody + sleeping.size());
        return sleeping.emplace_back(wbt_sleep{.tid = tid, .slept_at = ns(ms), .place = {.disks = 1}});
    }

    void sight() { decoder.sight_unfinished(second, 50 * millisecond); }
};

TEST_F(Sightings, AreOfTheSleepsThatAreOldEnough) {
    sleep_since(951);
    sleep_since(950);
    sleep_since(200).woken_at = ns(900);
    sight();
    std::vector<std::tuple<std::uint32_t, Micros, Micros>> seen;
    for (const Sleep& sleep : all<Sleep>()) {
        EXPECT_EQ(std::tuple(sleep.time, sleep.unfinished, sleep.stack), std::tuple(second, true, nullptr));
        seen.emplace_back(sleep.site->tid, sleep.duration, sleep.run_queue);
    }
    EXPECT_EQ(seen, (decltype(seen){{nobody + 1, 50000, 0}, {nobody + 2, 800000, 100000}}));
}

TEST_F(Sightings, LeaveOutAHookedCallThatIsOnNoTracedDisk) {
    sleep_since(100).bracketed = 1;
    sleeping.back().place.disks = 0;
    sleep_since(100).bracketed = 1;
    sleep_since(100).place.disks = 0;
    sight();
    std::vector<std::uint32_t> tids;
    for (const Sleep& sleep : all<Sleep>()) tids.push_back(sleep.site->tid);
    EXPECT_THAT(tids, testing::ElementsAre(nobody + 1, nobody + 2));
}

TEST_F(Sightings, ShowEachDisksOldestRequestOrItsFlush) {
    issued = {{ns(500), 0, 0, WBT_OP_WRITE}, {ns(300), 0, 0, WBT_OP_READ},  {ns(400), 0, 0, WBT_OP_WRITE},
              {ns(100), 0, 2, WBT_OP_WRITE}, {ns(800), 0, 2, WBT_OP_FLUSH}, {ns(200), 0, 2, WBT_OP_WRITE}};
    sleep_since(100);
    sight();
    ASSERT_TRUE(std::holds_alternative<Sleep>(events.at(0)));
    events.erase(events.begin());
    std::vector<std::tuple<std::uint32_t, Operation, Micros>> seen;
    for (const Request& request : all<Request>()) {
        EXPECT_EQ(std::tuple(request.time, request.unfinished, request.origin->detail),
                  std::tuple(second, true, Detail::unknown_origin));
        seen.emplace_back(request.disk, request.operation, request.in_device);
    }
    EXPECT_EQ(seen, (decltype(seen){{0, Operation::read, 700000}, {2, Operation::flush, 200000}}));
}

TEST_F(Sightings, ShowAnOldRequestThoughNobodySleepsAndTellIfItIsFromBeforeTheTrace) {
    decoder.begin(400 * millisecond);
    issued = {{ns(300), 0, 0, WBT_OP_WRITE}, {ns(500), 0, 1, WBT_OP_WRITE}, {ns(990), 0, 2, WBT_OP_WRITE}};
    sight();
    std::vector<std::pair<std::uint32_t, Detail>> seen;
    for (const Request& request : all<Request>()) seen.emplace_back(request.disk, request.origin->detail);
    EXPECT_EQ(seen, (decltype(seen){{0, Detail::before_trace}, {1, Detail::unknown_origin}}));
}

TEST_F(Sightings, UnwindASleepOnceAndDoNotPassItsStackToTheNext) {
    sleep_since(100);
    sleepers = {{.slept_at = ns(100), .tid = nobody, .stack_bytes = 8, .frames = {fsync_at + 5}}};
    for (int round = 0; round < 2; ++round) {
        sight();
        EXPECT_THAT(only<Sleep>().stack->frames, testing::ElementsAre("do_fsync"));
    }
    EXPECT_EQ(unwindings, 1);
    sleeping[0].slept_at = ns(200);
    sight();
    EXPECT_EQ(only<Sleep>().stack, nullptr);
}

TEST_F(Sightings, ShowAThreadOutsideThePidNamespaceByTheHostsNumberUnlessThatIsTakenHere) {
    const auto taken = static_cast<__u32>(getpid());
    __u32 vacant = WBT_OUTSIDE - 1;
    while (pid_exists(vacant)) --vacant;
    for (const __u32 id : {taken, taken + WBT_OUTSIDE, vacant + WBT_OUTSIDE}) {
        sleep_since(100).tid = id;
        sleeping.back().actor = actor(id, "redis");
    }
    sight();
    std::vector<std::uint32_t> pids;
    for (const Sleep& sleep : all<Sleep>()) {
        EXPECT_EQ(sleep.site->tid, sleep.site->process->pid);
        pids.push_back(sleep.site->process->pid);
    }
    EXPECT_THAT(pids, testing::ElementsAre(taken, taken + WBT_OUTSIDE, vacant));
}

class Backlog : public Ring {
  protected:
    Detail completed(__u8 disk, __u64 issued_ms, __u64 ms, __u64 queued_at = 0) {
        send(wbt_request{.type = WBT_REQUEST,
                         .disk = disk,
                         .time = ns(ms),
                         .issued_at = ns(issued_ms),
                         .tag = {queued_at}});
        return only<Request>().origin->detail;
    }
};

TEST_F(Backlog, IsTheUntaggedRequestsForAsLongAsTheyKeepComing) {
    decoder.begin(second);
    EXPECT_EQ(completed(0, 500, 20000), Detail::before_trace);
    EXPECT_EQ(completed(0, 20000, 20100), Detail::before_trace);
    EXPECT_EQ(completed(0, 20100, 20200, ns(2000)), Detail::unknown_origin);
    EXPECT_EQ(completed(1, 20100, 20200), Detail::unknown_origin);
    EXPECT_EQ(completed(0, 30000, 30100), Detail::unknown_origin);
}

}  // namespace
}  // namespace wbt
