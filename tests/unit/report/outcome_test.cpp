// Clearing the kernel takes evidence.
#include <cerrno>

#include "tests/unit/report/run.h"

namespace wbt {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

class Outcomes : public WholeRun {
  protected:
    std::vector<BlindKind> blindness(const ReportOptions& options = {}) const {
        const Report whole = report(options);
        std::vector<BlindKind> kinds;
        for (const BlindSpot& spot : whole.blind_spots) kinds.push_back(spot.kind);
        if (kinds.empty()) return kinds;
        EXPECT_EQ(whole.outcome, RunOutcome::unknown);
        EXPECT_THAT(whole.verdict, Not(HasSubstr("not the cause")));
        for (const Incident& incident : whole.incidents) EXPECT_EQ(incident.storage, std::nullopt);
        return kinds;
    }

    void pause_the_load() {
        calm_load(1, 9);
        load(10, 0);
        calm_load(11, 20);
    }
};

TEST_F(Outcomes, APauseWithNothingHiddenIsTheApplications) {
    commits(0, 9000);
    pause_the_load();
    EXPECT_THAT(blindness(), IsEmpty());
    EXPECT_EQ(report().outcome, RunOutcome::elsewhere);
    EXPECT_THAT(report().verdict, HasSubstr("look inside the application"));
}

TEST_F(Outcomes, AFilterOrALossClearsNobody) {
    commits(0, 9000);
    pause_the_load();
    EXPECT_THAT(blindness({.victims = {.comms = {"other"}}}), ElementsAre(BlindKind::filter));
    events.emplace_back(Loss{at(9800), second, 5, "ring_full"});
    EXPECT_THAT(blindness(), ElementsAre(BlindKind::lost_events));
}

TEST_F(Outcomes, NorDoesAFileSystemThatNobodyUsed) {
    EXPECT_EQ(report().outcome, RunOutcome::healthy);
    pause_the_load();
    EXPECT_THAT(blindness(), ElementsAre(BlindKind::no_activity));
}

TEST_F(Outcomes, NorALoadThatNeverSpokeOrFellSilent) {
    commits(0, 9000);
    metadata.expects_load = true;
    EXPECT_THAT(blindness(), ElementsAre(BlindKind::silent_load));
    calm_load(1, 9);
    EXPECT_THAT(blindness(), ElementsAre(BlindKind::silent_load));
    EXPECT_THAT(report().blind_spots[0].meaning, HasSubstr("--to 9.0s"));
    EXPECT_THAT(blindness({.to = 9 * second}), IsEmpty());
    calm_load(10, 19);
    EXPECT_THAT(blindness(), IsEmpty());
}

TEST_F(Outcomes, NorWhatTheRecorderCouldNotSee) {
    commits(0, 9000);
    metadata.unseen = {{BlindKind::mount_beneath, "/srv/nfs"}, {BlindKind::no_requests, "pmem0"}};
    EXPECT_THAT(blindness(), ElementsAre(BlindKind::mount_beneath, BlindKind::no_requests));
    EXPECT_THAT(report().blind_spots[0].meaning, HasSubstr("/srv/nfs"));
}

TEST_F(Outcomes, NorWhatItCameToMissLater) {
    commits(0, 9000);
    for (const double ms : {5000, 5500})
        events.emplace_back(Blindness{at(ms), BlindKind::mount_beneath, "/srv/new"});
    EXPECT_THAT(blindness(), ElementsAre(BlindKind::mount_beneath));
    EXPECT_THAT(blindness({.to = 4 * second}), IsEmpty());
}

TEST_F(Outcomes, NorAStoppedDiskForWhichNobodyIsSeenToWait) {
    commits(0, 5000);
    for (double now = 6100; now < 9000; now += 100) request(6000, now, bulk, 0).unfinished = true;
    request(6000, 9000, bulk, 8 * kib);
    EXPECT_THAT(blindness(), ElementsAre(BlindKind::unseen_waiter));
    stall(8000, 9001);
    EXPECT_EQ(report().outcome, RunOutcome::stalled);
    EXPECT_THAT(report().blind_spots, IsEmpty());
}

TEST_F(Outcomes, NorATraceThatLacksEarlierOrAsynchronousWaits) {
    metadata.finds_earlier_waits = metadata.times_async_io = false;
    EXPECT_THAT(blindness(), ElementsAre(BlindKind::before_trace));
    commits(0, 9000);
    EXPECT_THAT(blindness(), IsEmpty());
    request(9500, 9501, share(Origin{Cause::other_io, Detail::direct_write, victim, "/data"}), 8 * kib);
    EXPECT_THAT(blindness(), ElementsAre(BlindKind::async_io));
}

TEST_F(Outcomes, NorAWaitThatIsNotUnderstood) {
    commits(0, 9000);
    stall(9000, 12000, {"some_new_function"}, false);
    EXPECT_THAT(blindness(), ElementsAre(BlindKind::unexplained));
}

TEST_F(Outcomes, NorLogsAlone) {
    metadata.traced = false;
    calm_load(1, 20);
    EXPECT_THAT(blindness(), ElementsAre(BlindKind::no_trace));
}

TEST_F(Outcomes, AStallThatWasSeenStandsBesideABlindSpot) {
    commits(0, 9000);
    held(9000, 500, bulk);
    metadata.unseen = {{BlindKind::mount_beneath, "/srv/nfs"}};
    EXPECT_EQ(report().outcome, RunOutcome::stalled);
    EXPECT_THAT(report().verdict, Not(HasSubstr("not the cause")));
}

TEST_F(Outcomes, AWriteErrorOutranksAStall) {
    commits(0, 9000);
    held(9000, 500, bulk);
    request(9600, 9601, bulk, mib, 0, Operation::discard).failed = true;
    EXPECT_EQ(report().outcome, RunOutcome::stalled);
    request(9700, 9701, bulk, mib).failed = true;
    EXPECT_EQ(report().outcome, RunOutcome::failing);
    events.back() = Call{.time = at(9800), .duration = 10, .site = commit, .result = -ENOSPC};
    EXPECT_EQ(report().outcome, RunOutcome::failing);
}

}  // namespace
}  // namespace wbt
