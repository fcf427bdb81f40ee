// Rules 11 to 13: threads, the chains behind a stall, and the producers of a shared log.
#include "tests/unit/report/run.h"

namespace wbt {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;
using testing::UnorderedElementsAre;

class Who : public WholeRun {
  protected:
    Who() { metadata.follows_wakeups = true; }

    SiteRef thread(std::uint32_t tid, const std::string& name, CallName call = CallName::lock_wait,
                   const std::string& path = "") const {
        return share(Site{victim, tid, call, path, 1, true, share(Task{tid, name})});
    }

    static SiteRef backend(std::uint32_t pid, const std::string& query, CallName call = CallName::lock_wait,
                           const std::string& path = "") {
        return share(Site{share(Process{pid, "postgres", "/", "backend"}), pid, call, path, 1, true,
                          share(Task{pid, "postgres", {.query = query}})});
    }

    static OriginRef work_of(const SiteRef& site, Cause cause = Cause::app_flush) {
        return share(
            Origin{cause, detail_of(site->call), site->process, site->path, false, nullptr, site->task});
    }

    void wait(double from, double to, const SiteRef& site) {
        sleep(from, to, site, {"folio_wait_writeback", "__filemap_fdatawait_range"});
    }

    void calm(const SiteRef& site, double from, double to, double period = 20) {
        for (double time = from; time < to; time += period) {
            request(time, time + 2, work_of(site), 8 * kib);
            wait(time, time + 2, site);
        }
    }

    // The site commits steadily, but for the second from 6 s on, which it waits for `origin`.
    void stall_among_commits(const SiteRef& site, const OriginRef& origin) {
        calm(site, 0, 6000);
        burst(6000, 100, origin);
        wait(6000, 7000, site);
        calm(site, 7100, 12000);
    }

    void wake(double from, double to, const SiteRef& site, const SiteRef& waker, const char* lock = "") {
        events.emplace_back(Wakeup{at(to), at(to) - at(from), site, waker, lock,
                                   std::string_view(lock).starts_with("Lock"), true});
    }

    static std::vector<std::uint32_t> held_tids(const Report& report) {
        std::vector<std::uint32_t> tids;
        for (const HeldUp& row : report.incidents.at(0).held_up) tids.push_back(row.site->tid);
        return tids;
    }

    void describe_server() {
        metadata.servers["postgres"] = {.data_directory = "/pg", .counts_log_waits = true};
    }

    const SiteRef committer = thread(11, "commit", CallName::fdatasync, "/wal");
};

TEST_F(Who, AnotherJobOfTheSameProcessIsACulprit) {
    stall_among_commits(committer, work_of(thread(12, "compaction", CallName::fsync, "/table")));
    const Report result = report();
    const Part& part = result.incidents.at(0).culprits.at(0);
    EXPECT_EQ(part.origin->task->name, "compaction");
    EXPECT_TRUE(part.own && part.sibling);
    EXPECT_FALSE(result.stalls.at(0).blame.at(0).is_own_flush());
}

TEST_F(Who, InAPoolTheFileTellsTheWorkApart) {
    const SiteRef pooled = thread(11, "victim", CallName::fdatasync, "/wal");
    EXPECT_TRUE(kin_of(*pooled, *work_of(thread(12, "victim", CallName::fsync, "/table"))).sibling);
    EXPECT_FALSE(kin_of(*pooled, *work_of(thread(12, "victim", CallName::fsync, "/wal"))).sibling);
    EXPECT_FALSE(kin_of(*committer, *work_of(thread(12, "log writer", CallName::fsync, "/wal"))).sibling);
    EXPECT_FALSE(kin_of(*thread(11, "pool-1", CallName::rename),
                        *work_of(thread(12, "pool-22", CallName::fsync, "/a")))
                     .sibling);
}

TEST_F(Who, AChainPassesTheStallOnAndNamesItsHead) {
    stall_among_commits(committer, bulk);
    wake(6010, 7001, thread(12, "a"), committer);
    wake(6500, 7002, thread(13, "b"), thread(12, "a"));
    const Report result = report();
    ASSERT_THAT(held_tids(result), ElementsAre(11, 12, 13));
    const HeldUp& last = result.incidents[0].held_up[2];
    EXPECT_NEAR(last.ms, 500, 10);
    EXPECT_EQ(last.behind->key, committer->key);
    EXPECT_EQ(result.stall_count, 1U);
}

TEST_F(Who, AThreadThatSleptLongBeforeWasIdleAndPassesNothingOn) {
    stall_among_commits(committer, bulk);
    wake(4000, 7001, thread(12, "idle"), committer);
    wake(6000, 7002, thread(13, "next"), thread(12, "idle"));
    wake(6000, 7003, thread(14, "other"), thread(15, "bystander"));
    EXPECT_THAT(held_tids(report()), ElementsAre(11));
}

TEST_F(Who, WaitingForAnothersResultIsNoIncident) {
    const SiteRef worker = thread(12, "worker", CallName::fsync, "/export");
    burst(6000, 300, work_of(worker));
    wait(6000, 9000, worker);
    wake(6000, 9001, thread(10, "victim"), worker);
    EXPECT_EQ(report().outcome, RunOutcome::healthy);
}

TEST_F(Who, ACommitterKeptWaitingByALockHoldersOwnFlushIsHeldUp) {
    const SiteRef holder = thread(12, "checkpoint", CallName::fsync, "/table");
    calm(committer, 0, 5999, 3);
    burst(6000, 200, work_of(holder));
    wait(6000, 8000, holder);
    wake(6000, 8001, thread(11, "commit"), holder);
    const Report result = report();
    EXPECT_EQ(result.outcome, RunOutcome::stalled);
    EXPECT_EQ(result.incidents.at(0).culprits.at(0).origin->path, "/table");
    EXPECT_THAT(held_tids(result), ElementsAre(11));
}

TEST_F(Who, AWorkerThatMostlyWaitsForWorkIsIdleThoughAPipesReaderIsNot) {
    stall_among_commits(committer, bulk);
    for (const std::uint32_t tid : {12, 13}) {
        for (const auto& [from, to] : {std::pair(5963, 5982), {5983, 7001}}) {
            wake(from, to, thread(tid, "worker"), committer);
            std::get<Wakeup>(events.back()).for_lock = tid == 12;
        }
    }
    EXPECT_THAT(held_tids(report()), UnorderedElementsAre(11, 13));
}

TEST_F(Who, AThreadWithARhythmOfItsOwnIsHeldUpByAHoldersOwnFlush) {
    const SiteRef holder = thread(12, "victim", CallName::fsync, "/snapshot");
    burst(6000, 200, work_of(holder));
    wait(6000, 8000, holder);
    wake(6005, 8001, thread(11, "victim"), holder);
    std::get<Wakeup>(events.back()).has_rhythm = true;
    const Report result = report();
    EXPECT_THAT(held_tids(result), ElementsAre(11));
    EXPECT_TRUE(result.incidents[0].culprits.at(0).sibling);
}

TEST_F(Who, AWaiterThatGivesUpIsNotTakenForTheHolder) {
    describe_server();
    for (double now = 5300; now < 8000; now += 100)
        events.emplace_back(Wakeup{.time = at(now),
                                   .duration = span(now - 5000),
                                   .site = backend(31, "alter"),
                                   .wait = "Lock:relation",
                                   .blocks = true,
                                   .unfinished = true});
    wake(5010, 8001, backend(32, "update"), backend(31, "alter"), "Lock:relation");
    const Report result = report();
    EXPECT_EQ(result.outcome, RunOutcome::elsewhere);
    EXPECT_THAT(held_tids(result), UnorderedElementsAre(31, 32));
    EXPECT_EQ(result.incidents[0].held_up[0].behind, nullptr);

    const SiteRef scan = backend(30, "select", CallName::read, "/pg/base/5/7");
    burst(5000, 300, work_of(scan, Cause::other_io));
    sleep(5000, 8000, scan, {"folio_wait_bit_common", "filemap_read"});
    EXPECT_EQ(report().outcome, RunOutcome::unknown);
}

TEST_F(Who, ARowLockWithNoIoInItIsElsewhereAndNamesItsHolder) {
    describe_server();
    const SiteRef holder = backend(30, "commit", CallName::fdatasync, "/pg/pg_wal/1");
    calm(holder, 7990, 7999);
    wake(5000, 8000, backend(31, "update"), backend(30, "commit"), "Lock:transactionid");
    wake(5010, 8005, backend(32, "update"), backend(31, "update"), "Lock:tuple");
    const Report result = report();
    EXPECT_EQ(result.outcome, RunOutcome::elsewhere);
    EXPECT_THAT(result.incidents.at(0).culprits, IsEmpty());
    for (const HeldUp& row : result.incidents[0].held_up) {
        EXPECT_EQ(std::pair(row.behind->tid, row.lock), std::pair(30U, PublicText("Lock:transactionid")));
        EXPECT_NEAR(row.ms, 3000, 20);
    }
    EXPECT_THAT(held_tids(result), UnorderedElementsAre(31, 32));
}

TEST_F(Who, AQueueCountsFromItsStartInASecondThatTheLoadTakesForCalm) {
    describe_server();
    calm(backend(30, "commit", CallName::fdatasync, "/pg/pg_wal/1"), 0, 1000);
    calm_load(1, 5);
    load(6, 50, {.mean = 3, .stddev = 1});
    load(7, 0);
    load(8, 240, {.mean = 900, .stddev = 600});
    calm_load(9, 20);
    wake(5500, 7500, backend(31, "update"), backend(30, "commit"), "Lock:transactionid");
    const Report result = report();
    EXPECT_EQ(result.outcome, RunOutcome::elsewhere);
    EXPECT_EQ(result.incidents.at(0).start_s, 5);
    EXPECT_NEAR(result.incidents[0].held_up.at(0).ms, 2000, 1);
}

TEST_F(Who, ARowLockHeldAcrossManyShortReadsIsStorage) {
    describe_server();
    const SiteRef scan = backend(30, "select", CallName::read, "/pg/base/5/7");
    for (double time = 5000; time < 8000; time += 2) {
        request(time, time + 1.9, work_of(scan, Cause::other_io), 128 * kib, 0, Operation::read);
        sleep(time, time + 1.9, scan, {"folio_wait_bit_common", "filemap_read"});
    }
    wake(5000, 8001, backend(31, "update"), backend(30, "commit"), "Lock:transactionid");
    const Report result = report();
    EXPECT_EQ(result.outcome, RunOutcome::stalled);
    EXPECT_EQ(result.incidents.at(0).culprits.at(0).origin->task->session.query, "select");
}

class Log : public Who {
  protected:
    Log() { describe_server(); }

    void produce(double time, std::uint64_t bytes, const SiteRef& site) {
        events.emplace_back(LogBytes{at(time), bytes, site->process, site->task});
    }

    const SiteRef client = backend(30, "END", CallName::fdatasync, "/pg/pg_wal/1");
};

TEST_F(Log, AFlushIsSplitAmongItsProducersInCulpritsAlone) {
    produce(5995, 70 * mib, backend(31, "vacuum"));
    produce(5996, 30 * mib, backend(32, "copy"));
    stall_among_commits(client, work_of(client));
    const Report result = report();
    const std::vector<Part>& culprits = result.incidents.at(0).culprits;
    ASSERT_GE(culprits.size(), 2U);
    EXPECT_EQ(culprits[0].origin->task->session.query, "vacuum");
    EXPECT_NEAR(culprits[0].ms / culprits[1].ms, 70.0 / 30, 0.2);
    EXPECT_TRUE(culprits[0].inferred);
    EXPECT_EQ(result.stalls.at(0).blame.at(0).origin->process->pid, 30U);
}

TEST_F(Log, ASessionThatFlushesItsOwnHoldsNobodyUp) {
    produce(5995, 100 * mib, client);
    stall_among_commits(client, work_of(client));
    EXPECT_EQ(report().outcome, RunOutcome::healthy);
}

TEST_F(Log, ALiveLineCountsThoseWhoStillWaitForTheWriter) {
    const SiteRef writer = share(Site{share(Process{29, "postgres", "/", "WAL writer"}), 29,
                                      CallName::fdatasync, "/pg/pg_wal/000000010000000000000001", 1, true});
    calm(client, 0, 6000);
    calm_load(1, 6);
    burst(6400, 100, bulk);
    for (double now = 6500; now < 7400; now += 100) {
        sleep(6400, now, writer, {"folio_wait_writeback"}).unfinished = true;
        events.emplace_back(LogWait{at(now), at(now) - at(6400), client->process, client->task, true});
    }
    load(7, 30, {.mean = 3, .stddev = 1});
    OriginRef shown;
    report({.on_interval =
                [&](const Interval& interval) {
                    if (interval.end_s == 7 && interval.culprit) shown = interval.culprit->origin;
                }},
           7400 * millisecond);
    ASSERT_NE(shown, nullptr);
    EXPECT_EQ(shown->path, "/big");
}

TEST_F(Log, TheWalWriterAloneIsNoIncident) {
    const SiteRef writer = share(Site{share(Process{29, "postgres", "/", "WAL writer"}), 29,
                                      CallName::fdatasync, "/pg/pg_wal/1", 1, true});
    produce(5995, 100 * mib, client);
    stall_among_commits(writer, work_of(client));
    EXPECT_EQ(report().outcome, RunOutcome::healthy);
}

TEST_F(Log, ANewSegmentIsForWhoeverHasProducedMost) {
    const SiteRef filler = backend(30, "END", CallName::fsync, "/pg/pg_wal/xlogtemp.30");
    produce(4000, 16 * mib, backend(31, "copy"));
    burst(4000, 16, work_of(client));
    burst(4500, 16, work_of(filler));
    wait(4500, 4660, filler);
    EXPECT_EQ(report().stalls.at(0).blame.at(0).origin->dirtier->pid, 31U);
}

TEST_F(Log, WhatHasBeenWrittenIsOwedNoLonger) {
    produce(100, mib, backend(31, "vacuum"));
    stall_among_commits(client, work_of(client));
    EXPECT_EQ(report().stalls.at(0).blame.at(0).origin->dirtier, nullptr);
}

}  // namespace
}  // namespace wbt
