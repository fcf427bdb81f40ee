// How sleeps become calls and stalls (rules 1, 7 and 8), whose they are, and what a loss hides.
#include <gmock/gmock.h>

#include "tests/unit/attribution/scene.h"

namespace wbt {
namespace {

using testing::ElementsAre;

class Calls : public testing::Test, public Scene {
  protected:
    void returns(double from, double to) { events.emplace_back(Call{at(to), at(to) - at(from), commit}); }
    void lose(double from, double to, std::string_view counter = "ring_full") {
        events.emplace_back(Loss{at(to), at(to) - at(from), 1, std::string(counter)});
    }
    void tick_until(int ms) {
        for (int time = 0; time < ms; time += 100) events.emplace_back(Tick{at(time)});
    }

    // In milliseconds, longest first.
    std::vector<Micros> lengths() {
        run();
        std::vector<Micros> all;
        for (const BlamedCall& call : calls) all.push_back(call.span.length() / millisecond);
        return all;
    }

    void on_wait(const SiteRef&, Span piece, const Blame&, Micros) override {
        pieces.push_back(piece.length() / millisecond);
    }

    std::vector<Micros> pieces;
};

TEST_F(Calls, AStallIsSlowerThanTheLimitAndOnlyItCountsItsRunningTime) {
    returns(100, 110);
    returns(200, 210.5);
    EXPECT_TRUE(run().is_stall);
    EXPECT_EQ(calls.at(0).blame.total(), 10500);
    EXPECT_FALSE(calls.at(1).is_stall);
    EXPECT_EQ(calls.at(1).blame.total(), 0);
}

TEST_F(Calls, AWaitShowsInEachSecondThatItSpansSinceTheStart) {
    stall(-500, 2300);
    EXPECT_THAT(lengths(), ElementsAre(2300));
    EXPECT_THAT(pieces, ElementsAre(1000, 1000, 300));
}

TEST_F(Calls, AStallHasItsLongestSleepsStackAndTheFirstFileThatIsKnown) {
    sleep(100, 110, share(Site{victim, 10, CallName::fdatasync, "", 1, true}), {"wbt_wait"});
    stall(110, 190, {"blk_mq_get_tag"}).continues = true;
    stall(190, 200, {"blkdev_issue_flush"}).continues = true;
    EXPECT_THAT(run().stack->frames, ElementsAre("blk_mq_get_tag"));
    EXPECT_EQ(calls.at(0).site->path, "/wal");
}

TEST_F(Calls, OneStackIsTwoKindsOfWaitWithAndWithoutIo) {
    stall(100, 200, {"ext4_map_blocks"}, true);
    stall(200, 250, {"ext4_map_blocks"}, false).continues = true;
    EXPECT_THAT(run().waits.times(),
                ElementsAre(std::pair(WaitKind::io, span(100)), std::pair(WaitKind::inode_lock, span(50))));
}

TEST_F(Calls, SleepsWhoseReturnWasLostAreNotTheNextCalls) {
    stall(100, 150).bracketed = true;
    returns(200, 220);
    sleep(300, 340, share(Site{victim, 10, CallName::rename, "", 1, true}), {"wbt_wait"}).bracketed = true;
    stall(400, 430).bracketed = true;
    returns(400, 430);
    EXPECT_THAT(lengths(), ElementsAre(50, 40, 30, 20));
}

TEST_F(Calls, AHookedCallMayRunForSecondsBetweenItsSleeps) {
    tick_until(3000);
    stall(100, 200).bracketed = true;
    returns(100, 3000);
    EXPECT_THAT(lengths(), ElementsAre(2900));
}

TEST_F(Calls, AHookedCallThatHasNotReturnedIsUnfinished) {
    stall(100, 200).bracketed = true;
    EXPECT_TRUE(run().unfinished);
}

TEST_F(Calls, ALongSleepKeepsItsCallOpenAndItsCauseInMemory) {
    burst(100, 1000, bulk);
    stall(100, 200);
    for (int seen = 300; seen < 10100; seen += 100) stall(200, seen).unfinished = true;
    stall(200, 10100).continues = true;
    EXPECT_THAT(lengths(), ElementsAre(10000));
    EXPECT_EQ(share_of(calls.at(0), bulk), 1);
}

TEST_F(Calls, ASleepThatIsSightedNoMoreIsNotStillInProgress) {
    stall(0, 50);
    stall(100, 200).unfinished = true;
    tick_until(1000);
    EXPECT_THAT(lengths(), ElementsAre(50));
}

TEST_F(Calls, AWaitIsJudgedOnceTheCompletionsAroundItAreIn) {
    request(100, 140, bulk, mib);
    stall(100, 120, {"blk_mq_get_tag"});
    EXPECT_EQ(share_of(run(), bulk), 1);
}

TEST_F(Calls, APreviewShowsAVictimsCallSoFarAndTheBlameOfOneSpan) {
    stall(700, 800);
    events.emplace_back(Tick{at(900)});
    Sleep& sighting = stall(800, 1300);
    sighting.unfinished = sighting.continues = true;
    sleep(800, 1300, share(Site{culprit, 20, CallName::fsync, "/big", 1}), {"wbt_wait"}).unfinished = true;
    Attributor attributor(metadata, *this);
    for (const Event& event : events) attributor.add(event);
    std::vector<std::tuple<std::uint32_t, Micros, double>> seen;
    attributor.preview({at(0), at(1000)}, [&](const SiteRef& site, Span call, Span, const Blame& blame) {
        seen.emplace_back(site->tid, call.length(), blame.total());
    });
    EXPECT_EQ(seen, (decltype(seen){{10, 600000, 200000}}));
}

TEST_F(Calls, ALossPutsInDoubtOnlyTheWaitsThatItTouches) {
    burst(0, 100, bulk);
    stall(100, 400);
    lose(401, 402);
    stall(500, 700);
    lose(695, 710);
    stall(800, 900);
    lose(850, 851, skipped_hooks_counter);
    EXPECT_EQ(share_of(run(), bulk), 1);
    EXPECT_EQ(share_of(calls.at(1), Cause::unexplained, Detail::lost_events), 1);
    EXPECT_EQ(share_of(calls.at(2), bulk), 1);
}

TEST_F(Calls, ACallWhoseSleepsMayBeLostWasNotRunning) {
    lose(150, 160);
    returns(100, 200);
    EXPECT_EQ(share_of(run(), Cause::unexplained, Detail::lost_events), 1);
}

TEST(Victims, AreOnTheFileSystemAndMatchAnyFilter) {
    Site site{process(10, "victim", "/db/main"), 11, CallName::fsync, "/wal", 1, true};
    EXPECT_TRUE(is_victim(site, {.pids = {10}, .comms = {"other"}}));
    EXPECT_FALSE(is_victim(site, {.pids = {12}}));
    EXPECT_TRUE(is_victim(site, {.cgroups = {"/db"}}));
    EXPECT_FALSE(is_victim(site, {.cgroups = {"/d"}}));
    site.victim = false;
    EXPECT_FALSE(is_victim(site, {.pids = {10}}));
}

}  // namespace
}  // namespace wbt
