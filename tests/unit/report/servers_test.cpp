// What a server's profile adds to the answer: work that nobody feels, work that blocks, and throttling.
#include "tests/unit/report/run.h"

namespace wbt {
namespace {

class OnAServer : public WholeRun {
  protected:
    OnAServer() { metadata.follows_wakeups = true; }

    static SiteRef site(const char* comm, std::uint32_t tid, const char* thread,
                        CallName call = CallName::lock_wait, const std::string& path = "") {
        return share(Site{share(Process{50, comm}), tid, call, path, 1, true, share(Task{tid, thread})});
    }

    // It waits for its own bytes.
    void work(const SiteRef& doer, double from, double ms) {
        const OriginRef origin = share(Origin{Cause::app_flush, detail_of(doer->call), doer->process,
                                              doer->path, false, nullptr, doer->task});
        ms < 10 ? (void)request(from, from + ms, origin, 8 * kib)
                : (void)burst(from, static_cast<int>(ms / 10), origin);
        sleep(from, from + ms, doer, {"folio_wait_writeback", "__filemap_fdatawait_range"});
    }

    void found(const Settings& facts) { events.emplace_back(ServerFound{at(1), facts}); }

    void write_stall(double from, double to, double read_at) {
        events.emplace_back(Notice{at(read_at), at(to) - at(from), at(read_at) - at(to),
                                   NoticeSense::throttle, "rocksdb", "memtables", "held"});
    }

    const SiteRef flusher = site("app", 51, "rocksdb:high", CallName::fdatasync, "/db/000009.sst");
    const Settings followed{
        {"rocksdb.data_directory", "/db"}, {"rocksdb.log", "followed"}, {"rocksdb.found", "unasked"}};
};

TEST_F(OnAServer, AWriteStallThatIsReadLateGoesToTheFlush) {
    found(followed);
    work(flusher, 6000, 2000);
    write_stall(6500, 8000, 12000);
    const Report result = report();
    ASSERT_EQ(result.outcome, RunOutcome::stalled);
    EXPECT_NEAR(result.incidents[0].worst_ms, 1500, 1);
    EXPECT_EQ(result.incidents[0].culprits.at(0).origin->path, flusher->path);
    EXPECT_TRUE(result.incidents[0].culprits[0].inferred);
    EXPECT_EQ(result.advice.at(0).line, "max_write_buffer_number=8");
}

TEST_F(OnAServer, AWriteStallWithoutWaitsOnStorageIsElsewhere) {
    found(followed);
    work(flusher, 6000, 100);
    write_stall(6000, 8000, 8100);
    const Report result = report();
    EXPECT_EQ(result.outcome, RunOutcome::elsewhere);
    EXPECT_EQ(result.incidents.at(0).throttle->kind, "memtables");
}

TEST_F(OnAServer, ABusyFlushIsHarmlessOnlyIfTheLogSaysNothing) {
    work(flusher, 6000, 2000);
    EXPECT_EQ(report().blind_spots.at(0).kind, BlindKind::server_log);
    found(followed);
    EXPECT_EQ(report().outcome, RunOutcome::healthy);
}

TEST_F(OnAServer, OnlyAThreadWithClientsIsThrottledByThePageCleaner) {
    const SiteRef cleaner = site("mariadbd", 51, "mariadbd", CallName::fdatasync, "/db/shop/a.ibd");
    const auto wake = [&](std::uint32_t tid, bool has_rhythm) {
        events.emplace_back(Wakeup{at(7001), at(7001) - at(6200), site("mariadbd", tid, "mariadbd"), cleaner,
                                   "", false, true, has_rhythm});
    };
    work(site("mariadbd", 53, "mariadbd", CallName::fdatasync, "/db/ibdata1"), 3000, 50);
    work(cleaner, 6000, 1000);
    wake(52, false), wake(53, true);
    EXPECT_EQ(report().outcome, RunOutcome::healthy);
    wake(54, true);
    const Report result = report();
    ASSERT_EQ(result.outcome, RunOutcome::stalled);
    EXPECT_EQ(result.incidents[0].held_up.at(0).site->tid, 54U);
    EXPECT_EQ(result.advice.at(0).rule, "mysql.redo_log");
}

TEST_F(OnAServer, ADefragBlocksClientsButTheSameSyncOfAnUnknownProgramIsWork) {
    work(site("app", 51, "app", CallName::fdatasync, "/data/db.tmp.1"), 2000, 1500);
    EXPECT_EQ(report().outcome, RunOutcome::healthy);
    work(site("k3s", 52, "k3s", CallName::fdatasync, "/data/member/snap/db.tmp.1"), 6000, 1500);
    EXPECT_EQ(report().advice.at(0).rule, "etcd.defrag");
}

TEST_F(OnAServer, FrequentSyncsRefuteASettingThatNoClientWaitsForThem) {
    found({{"mysql.pid", "50"}, {"mysql.innodb_flush_log_at_trx_commit", "2"}});
    const SiteRef log = site("mariadbd", 51, "mariadbd", CallName::fdatasync, "/db/ib_logfile0");
    burst(6000, 150, bulk);
    sleep(6000, 7500, log, {"folio_wait_writeback"});
    EXPECT_EQ(report().outcome, RunOutcome::healthy);
    for (double time = 100; time < 5900; time += 20) work(log, time, 2);
    EXPECT_EQ(report().outcome, RunOutcome::stalled);
}

TEST_F(OnAServer, WorkOnManyFilesKeepsItsName) {
    for (int file = 0; file < 4; ++file) {
        burst(6000 + 250 * file, 25,
              share(Origin{Cause::other_io, Detail::direct_write, share(Process{60, "mariadbd"}),
                           "/db/" + std::to_string(file) + ".ibd"}));
    }
    commits(0, 6000);
    stall(6000, 7000);
    const Report result = report();
    const Origin& origin = *result.incidents.at(0).culprits.at(0).origin;
    EXPECT_EQ(origin.path, "/db");
    EXPECT_EQ(Servers(result.metadata).work_of(origin), "page flushing");
}

TEST_F(OnAServer, ACopyOfEtcdsFilesIsNoDefrag) {
    work(site("cp", 51, "cp", CallName::fdatasync, "/data/member/snap/db.tmp.1"), 6000, 1500);
    EXPECT_EQ(report().outcome, RunOutcome::healthy);
}

TEST_F(OnAServer, ABlockLastsAsLongAsAllItsCalls) {
    for (const double from : {6000, 6302, 6604, 6906})
        work(site("etcd", 51, "etcd", CallName::fdatasync, "/data/member/snap/db.tmp.1"), from, 300);
    EXPECT_NEAR(report().incidents.at(0).worst_ms, 1200, 20);
}

TEST_F(OnAServer, ABlockOfShortCallsIsAnIncident) {
    for (double from = 6000; from < 8000; from += 20)
        work(site("etcd", 51, "etcd", CallName::fdatasync, "/data/member/snap/db.tmp.1"), from, 18);
    EXPECT_NEAR(report().incidents.at(0).worst_ms, 1800, 50);
}

TEST_F(OnAServer, WaitingForACompactionThatOneAskedForIsNoIncident) {
    found(followed);
    work(flusher, 6000, 2000);
    events.emplace_back(
        Wakeup{at(8001), at(8001) - at(6000), site("app", 52, "app"), flusher, "", false, true, true});
    EXPECT_EQ(report().outcome, RunOutcome::healthy);
}

TEST_F(OnAServer, ASaveBlocksClientsOnlyInTheMainProcess) {
    work(site("redis-server", 50, "redis-server", CallName::fsync, "/data/temp-50.rdb"), 6000, 1500);
    found({{"redis.data_directory", "/data"}, {"redis.pid", "49"}});
    EXPECT_EQ(report().outcome, RunOutcome::healthy);
    found({{"redis-2.data_directory", "/data"}, {"redis-2.pid", "50"}});
    EXPECT_EQ(report().advice.at(0).rule, "redis.bgsave");
}

TEST_F(OnAServer, AJournalSyncThatNeverEndsIsNoAllClear) {
    const SiteRef journal =
        site("mongod", 51, "JournalFlusher", CallName::fdatasync, "/db/journal/WiredTigerLog.01");
    work(journal, 2000, 1000);
    EXPECT_EQ(report().outcome, RunOutcome::healthy);
    sleep(18000, 20000, journal, {"folio_wait_writeback"}).unfinished = true;
    EXPECT_EQ(report().blind_spots.at(0).kind, BlindKind::open_wait);
}

TEST_F(OnAServer, ASteadyWriterThatPausesForAnothersTransactionWasPollingItsLock) {
    found({{"sqlite.data_directory", "/a.db"}, {"sqlite.journal_mode", "wal"}});
    const SiteRef writer = site("app", 51, "app", CallName::fdatasync, "/a.db-wal");
    for (double time = 100; time < 6000; time += 20) work(writer, time, 2);
    work(site("app", 52, "app", CallName::fdatasync, "/a.db-wal"), 6000, 1500);
    EXPECT_EQ(report().outcome, RunOutcome::healthy);
    for (double time = 7620; time < 9000; time += 20) work(writer, time, 2);
    const Report result = report();
    ASSERT_EQ(result.outcome, RunOutcome::stalled);
    EXPECT_EQ(result.incidents[0].held_up.at(0).behind->tid, 52U);
}

}  // namespace
}  // namespace wbt
