#include "analysis/output/formats.h"
#include "analysis/report/parts.h"
#include "tests/unit/report/run.h"

namespace wbt {
namespace {

using testing::EndsWith;

using Incidents = WholeRun;

TEST_F(Incidents, OneLongStallIsOne) {
    commits(0, 5200);
    held(5200, 2000, bulk);
    commits(7200, 10000);
    const Report whole = report({}, 10 * second);
    EXPECT_EQ(whole.outcome, RunOutcome::stalled);
    EXPECT_EQ(spikes_of(whole.intervals), ".....###..");
    ASSERT_EQ(whole.incidents.size(), 1U);
    const Incident& incident = whole.incidents[0];
    EXPECT_EQ(std::tuple(incident.start_s, incident.end_s, incident.worst_ms), std::tuple(5, 8, 2000));
    EXPECT_EQ(incident.culprits.at(0).origin->key, bulk->key);
    EXPECT_NEAR(incident.culprits[0].ms, 2000, 5);
    EXPECT_EQ(incident.held_up.at(0).site->tid, 10U);
    EXPECT_NEAR(incident.held_up[0].ms, 2000, 5);
    EXPECT_EQ(whole.intervals[6].culprit->origin->key, bulk->key);
}

TEST_F(Incidents, ARunOfShortStallsIsOneAcrossACalmSecond) {
    commits(0, 5000);
    for (const double from : {5000, 6000, 8000}) {
        for (double time = from; time < from + 1000; time += 50) held(time, 40, bulk);
    }
    commits(7000, 8000);
    const Report whole = report({}, 10 * second);
    ASSERT_EQ(whole.incidents.size(), 1U);
    EXPECT_EQ(std::tuple(whole.incidents[0].start_s, whole.incidents[0].end_s), std::tuple(5, 9));
}

TEST_F(Incidents, AStallThatOutlastsTheTraceIsNotItsOwnBaseline) {
    for (double time = 0; time < 20000; time += 100) held(time, 90, writeback);
    EXPECT_EQ(spikes_of(report().intervals), std::string(20, '#'));
    for (int end_s = 1; end_s <= 20; ++end_s) load(end_s, 10, {.mean = 95, .stddev = 3});
    EXPECT_EQ(report().outcome, RunOutcome::stalled);
    EXPECT_EQ(report().incidents.size(), 1U);
}

TEST_F(Incidents, ALongStallKeepsItsCulpritOnEveryLiveLine) {
    commits(0, 3000);
    held(3000, 90000, bulk);
    std::vector<Interval> live;
    const Report lean =
        report({.keep_intervals = false, .on_interval = [&](const Interval& each) { live.push_back(each); }},
               200 * second);
    for (std::size_t index = 3; index < 93; ++index)
        ASSERT_THAT(progress_line(live.at(index), {}),
                    EndsWith("<- 100% application flush (fsync) by culprit[20]"))
            << index;
    ASSERT_EQ(lean.incidents.size(), 1U);
    EXPECT_NEAR(lean.incidents[0].held_up.at(0).ms, 90000, 10);
}

TEST_F(Incidents, TheLiveLineGivesAProcessOnlyItsOwnShare) {
    commits(0, 3000);
    burst(3000, 60, bulk);
    burst(3600, 40, flush_by(process(30, "other"), "/other"));
    stall(3000, 4000);
    EXPECT_THAT(progress_line(report().intervals.at(3), {}),
                EndsWith("<- 100% application flush, 60% by culprit[20]"));
}

TEST_F(Incidents, ASteadyPriceIsNone) {
    commits(0, 20000, 35, 30);
    const Report whole = report();
    EXPECT_EQ(whole.outcome, RunOutcome::healthy);
    EXPECT_GT(whole.stall_count, 500U);
    EXPECT_EQ(spikes_of(whole.intervals), std::string(20, '.'));
    EXPECT_TRUE(whole.advice.empty());
}

TEST_F(Incidents, ALoneBigFlushIsWork) {
    held(2000, 5000, own);
    EXPECT_EQ(report().outcome, RunOutcome::healthy);
}

TEST_F(Incidents, ACommitBehindItsOwnProcesssOtherFileIsHeldUp) {
    commits(0, 2000);
    held(2000, 600, flush_by(victim, "/table"));
    EXPECT_EQ(report().incidents.at(0).culprits.at(0).origin->path, "/table");
}

TEST_F(Incidents, SoIsASynchronousWrite) {
    burst(2000, 140, flush_by(victim, "/table"));
    sleep(2000, 3400, share(Site{victim, 10, CallName::write, "/wal", 1, true}), {"folio_wait_writeback"});
    EXPECT_EQ(report().incidents.at(0).culprits.at(0).origin->path, "/table");
}

TEST_F(Incidents, AnotherProgramOfTheSameNameIsNeverUsual) {
    const OriginRef namesake =
        share(Origin{Cause::other_io, Detail::direct_write, process(30, "victim"), "/big"});
    for (double time = 0; time < 20000; time += 100) held(time, 90, namesake);
    EXPECT_EQ(report().incidents.at(0).culprits.at(0).origin->path, "/big");
}

TEST_F(Incidents, NorIsOneThatMakesTheSameCallInAnotherCgroup) {
    const OriginRef namesake = flush_by(process(30, "victim", "/batch.service"), "/big", Detail::fdatasync);
    for (double time = 0; time < 20000; time += 100) held(time, 90, namesake);
    EXPECT_EQ(report().incidents.at(0).culprits.at(0).origin->path, "/big");
}

TEST_F(Incidents, MoreThreadsQueueingBehindEachOtherAreNone) {
    commits(0, 5000, 2);
    std::vector<std::pair<SiteRef, OriginRef>> threads;
    for (std::uint32_t pid = 100; pid < 132; ++pid) {
        const ProcessRef peer = process(pid, "victim");
        threads.emplace_back(share(Site{peer, pid, CallName::fdatasync, "/wal", 1, true}),
                             flush_by(peer, "/wal"));
    }
    for (std::size_t turn = 0; turn < 3000; ++turn) {
        const double done = 5002 + 2.0 * static_cast<double>(turn);
        const auto& [site, origin] = threads[turn % threads.size()];
        request(std::max(done - 64, 5000.0), done, origin, 8 * kib);
        sleep(std::max(done - 64, 5000.0), done, site, {"__filemap_fdatawait_range"});
    }
    EXPECT_EQ(report().outcome, RunOutcome::healthy);
}

TEST_F(Incidents, ASlowdownCountsFromBeforeItWasRecognised) {
    commits(0, 6600, 10, 4);
    commits(6600, 20000, 40, 36);
    const Incident incident = report().incidents.at(0);
    EXPECT_EQ(incident.start_s, 6);
    EXPECT_NEAR(incident.held_up.at(0).ms, 13400.0 / 40 * 32, 100);
}

TEST_F(Incidents, ADisksHiccupIsNoneButItsFreezeIsOne) {
    commits(0, 5000);
    request(5000, 5150, own, 8 * kib);
    stall(5000, 5150);
    EXPECT_EQ(report().outcome, RunOutcome::healthy);
    EXPECT_EQ(spikes_of(report().intervals), std::string(20, '.'));
    request(9000, 9400, own, 8 * kib);
    stall(9000, 9400);
    EXPECT_EQ(report().incidents.at(0).culprits.at(0).origin->cause, Cause::device);
}

TEST_F(Incidents, ManyFilesAreOneCulpritAndBearTheJournal) {
    commits(0, 2000);
    for (int file = 0; file < 2000; ++file) {
        const std::string path = "/srv/layers/" + std::to_string(file % 7) + "/" + std::to_string(file);
        request(2000, 2000.5 + file / 2.0,
                share(Origin{Cause::kernel_writeback, Detail::background, culprit, path}), 4 * kib);
    }
    burst(3000, 30, share(Origin{Cause::journal, Detail::commit}));
    stall(2000, 3300);
    const std::vector<Part> culprits = report().incidents.at(0).culprits;
    ASSERT_EQ(culprits.size(), 2U);
    for (const Part& part : culprits) {
        EXPECT_EQ(part.origin->path, "/srv/layers");
        EXPECT_EQ(part.origin->process, culprit);
        EXPECT_EQ(part.inferred, part.origin->cause == Cause::journal);
    }
}

TEST_F(Incidents, ACulpritsLargestFileStandsForItWhenItHasMostOfTheBytes) {
    commits(0, 2000);
    burst(2000, 60, flush_by(culprit, "/srv/large"));
    burst(2600, 40, flush_by(culprit, "/srv/small"));
    stall(2000, 3000);
    const std::vector<Part> culprits = report().incidents.at(0).culprits;
    ASSERT_EQ(culprits.size(), 1U);
    EXPECT_EQ(culprits[0].origin->path, "/srv/large");
}

TEST_F(Incidents, WhatIsListedChangesNoAnswer) {
    commits(0, 5000);
    for (double time = 5000; time < 8000; time += 100) held(time, 80, time < 6000 ? writeback : bulk);
    held(12000, 300, bulk);
    const auto answer = [&](Micros slower_than) {
        const Report whole = report({.slower_than = slower_than});
        std::vector<std::pair<std::uint64_t, double>> culprits;
        for (const Incident& incident : whole.incidents) {
            for (const Part& part : incident.culprits) culprits.emplace_back(part.origin->key, part.ms);
        }
        for (const Interval& interval : whole.intervals)
            culprits.emplace_back(interval.culprit ? interval.culprit->origin->key : 0,
                                  interval.culprit_share);
        return std::tuple(whole.verdict, culprits, whole.advice.size());
    };
    EXPECT_EQ(report().incidents.size(), 2U);
    for (const Micros slower_than : {millisecond, 100 * millisecond, 10 * second})
        EXPECT_EQ(answer(slower_than), answer(10 * millisecond)) << slower_than;
}

TEST_F(Incidents, AWindowHoldsOnlyItsOwn) {
    commits(0, 5000);
    held(5000, 500, bulk);
    held(15000, 500, writeback);
    EXPECT_EQ(report({.to = 4 * second}).outcome, RunOutcome::healthy);
    const Report later = report({.from = 10 * second});
    ASSERT_EQ(later.incidents.size(), 1U);
    EXPECT_EQ(later.incidents[0].start_s, 15);
}

using LoadIncidents = WholeRun;

TEST_F(LoadIncidents, AStallThatFillsTheRunKeepsItsCulprit) {
    commits(0, 1500);
    calm_load(1, 1);
    load(2, 50, {.mean = 3, .stddev = 1});
    held(1500, 17700, bulk);
    for (int end_s = 3; end_s <= 19; ++end_s) load(end_s, 0);
    load(20, 1850, {.mean = 9000, .stddev = 5000});
    const Report whole = report();
    EXPECT_EQ(spikes_of(whole.intervals), "." + std::string(19, '#'));
    ASSERT_EQ(whole.incidents.size(), 1U);
    EXPECT_EQ(whole.incidents[0].storage, true);
    EXPECT_EQ(whole.intervals[1].culprit->origin->key, bulk->key);
}

TEST_F(LoadIncidents, AHungLoadIsElsewhere) {
    commits(0, 10);
    for (int end_s = 1; end_s <= 20; ++end_s) load(end_s, 0);
    const Report whole = report();
    EXPECT_EQ(whole.outcome, RunOutcome::elsewhere);
    EXPECT_EQ(whole.incidents.at(0).worst_ms, 20000);
}

TEST_F(LoadIncidents, TheRushAfterAPileUpIsAnEffect) {
    commits(0, 5000);
    calm_load(1, 5);
    for (const int end_s : {6, 7, 8}) load(end_s, 0);
    commits(8000, 9000, 2);
    load(9, 400, {.mean = 1500, .stddev = 900});
    commits(9000, 20000);
    calm_load(10, 20);
    const Report whole = report();
    EXPECT_EQ(whole.outcome, RunOutcome::elsewhere);
    EXPECT_EQ(whole.incidents.size(), 1U);
    EXPECT_TRUE(
        std::ranges::none_of(whole.intervals, [](const Interval& each) { return each.culprit.has_value(); }));
    EXPECT_TRUE(whole.advice.empty());
}

TEST_F(LoadIncidents, ABacklogKeepsTheCulpritOfItsStall) {
    commits(0, 5000);
    calm_load(1, 5);
    held(5000, 900, writeback);
    load(6, 20, {.mean = 800, .stddev = 50});
    commits(5900, 7000, 2);
    load(7, 180, {.mean = 400, .stddev = 200});
    calm_load(8, 20);
    const Interval backlog = report().intervals.at(6);
    ASSERT_TRUE(backlog.culprit);
    EXPECT_EQ(backlog.culprit->origin->cause, Cause::kernel_writeback);
    EXPECT_TRUE(backlog.culprit->inferred);
}

TEST_F(LoadIncidents, TheEndOfALongStallOutweighsRoutineCommits) {
    commits(0, 4000, 2);
    held(4000, 1200, writeback);
    commits(5200, 20000, 2);
    calm_load(1, 4);
    load(5, 0);
    load(6, 90, {.mean = 21, .stddev = 120});
    calm_load(7, 20);
    const Interval spike = report().intervals.at(5);
    ASSERT_TRUE(spike.culprit);
    EXPECT_EQ(spike.culprit->origin->key, writeback->key);
    EXPECT_GT(spike.culprit_share, 0.9);
}

TEST_F(LoadIncidents, ItsOwnBytesExplainOneWhenNothingElseDoes) {
    commits(0, 5000);
    held(5000, 800, own);
    calm_load(1, 5);
    load(6, 100, {.mean = 320, .stddev = 250});
    calm_load(7, 20);
    const Report whole = report();
    EXPECT_EQ(whole.outcome, RunOutcome::stalled);
    EXPECT_TRUE(whole.incidents.at(0).culprits.at(0).own);
}

TEST_F(LoadIncidents, AStallAndThenAHangAreTwo) {
    commits(0, 5000);
    calm_load(1, 5);
    held(5000, 3000, bulk);
    for (int end_s = 6; end_s <= 20; ++end_s) load(end_s, 0);
    const Report whole = report();
    ASSERT_EQ(whole.incidents.size(), 2U);
    EXPECT_EQ(std::pair(whole.incidents[0].storage, whole.incidents[1].storage),
              std::pair(std::optional(true), std::optional(false)));
}

TEST_F(LoadIncidents, ALongerPauseDoesNotClearTheStallBeforeIt) {
    commits(0, 5200);
    calm_load(1, 5);
    held(5200, 700, bulk);
    load(6, 25, {.mean = 30, .stddev = 130, .max = 700});
    for (int end_s = 7; end_s <= 10; ++end_s) load(end_s, 0);
    calm_load(11, 20);
    EXPECT_EQ(report().outcome, RunOutcome::stalled);
    EXPECT_EQ(report().incidents.at(0).culprits.at(0).origin->key, bulk->key);
}

TEST_F(LoadIncidents, BackgroundWorkHurtsNobodyButAStandbysReplayDoes) {
    metadata.servers["postgres"].data_directory = "/pg";
    calm_load(1, 20);
    burst(5000, 200, bulk);
    const auto stall_of = [&](const char* role) {
        const ProcessRef server = share(Process{30, "postgres", "/", role});
        sleep(5000, 7000, share(Site{server, 30, CallName::read, "/pg/base/5/1", 1, true}), {"filemap_read"});
        const RunOutcome outcome = report().outcome;
        events.pop_back();
        return outcome;
    };
    EXPECT_EQ(stall_of("autovacuum"), RunOutcome::healthy);
    EXPECT_EQ(stall_of("startup"), RunOutcome::stalled);
}

TEST_F(WholeRun, AnIncidentIsOverOnlyOnceTheLoadIsSeenToGoOn) {
    calm_load(1, 5);
    for (const int end_s : {6, 7}) load(end_s, 0);
    EXPECT_FALSE(report().incidents.at(0).is_over);
    calm_load(8, 9);
    EXPECT_TRUE(report().incidents.at(0).is_over);
}

}  // namespace
}  // namespace wbt
