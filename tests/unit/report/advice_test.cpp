#include <gmock/gmock.h>

#include "analysis/report/conclusions.h"

namespace wbt {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

const std::string table = "/pg/base/5/16397";
const std::string move_wal = "move pg_wal to a disk of its own";

OriginRef by_role(Cause cause, Detail detail, const char* role, const std::string& path = table) {
    return share(Origin{cause, detail, share(Process{7, "postgres", "", role}), path});
}

OriginRef by_program(Cause cause, Detail detail, const char* comm) {
    return share(Origin{cause, detail, share(Process{8, comm}), "/pg/other"});
}

// One commit that waited a second for `origin`.
Report stalled_by(const OriginRef& origin, Settings settings = {}) {
    settings.merge(Settings{{"postgres.data_directory", "/pg"}, {"postgres.version", "15"}});
    const Part part{.origin = origin, .ms = 1000};
    const SiteRef commit =
        share(Site{share(Process{9, "postgres", "", "backend"}), 9, CallName::fdatasync, "/pg/pg_wal/01"});
    Report report{
        .metadata =
            {.traced = true,
             .file_systems = {{.mount_point = "/pg", .options = "rw", .source = "/dev/sda", .disks = 1}}},
        .incidents = {{.end_s = 1, .worst_ms = 1000, .storage = true, .culprits = {part}}},
        .stall_count = 1,
        .stalls = {{.duration_ms = 1000, .site = commit, .blame = {part}}}};
    take_settings(settings, report.metadata);
    return report;
}

std::vector<std::string> actions(Report report) {
    conclude(report, {});
    std::vector<std::string> all;
    for (const Advice& piece : report.advice) all.push_back(piece.action);
    return all;
}

TEST(Advice, CitesTheBlameAndTheSetting) {
    Report report = stalled_by(by_role(Cause::kernel_writeback, Detail::background, "backend"));
    conclude(report, {});
    EXPECT_EQ(report.advice.at(0).action, "backend_flush_after=256kB");
    EXPECT_EQ(report.advice[0].evidence,
              "kernel writeback of what backends wrote was 100% of the hold-up; backend_flush_after is 0, "
              "the default");
    EXPECT_EQ(report.advice[0].line,
              "ALTER SYSTEM SET backend_flush_after = '256kB'; SELECT pg_reload_conf();");
    EXPECT_EQ(report.stalls[0].advice.at(0).rule, "postgres.backend_flush_after");
}

TEST(Advice, NeverAdvisesWhatIsSetOrCannotWork) {
    const OriginRef backends = by_role(Cause::kernel_writeback, Detail::background, "backend");
    for (const Settings& settings :
         {Settings{{"postgres.backend_flush_after", "32"}}, Settings{{"postgres.backend_flush_after", "1MB"}},
          Settings{{"postgres.fsync", "OFF"}}, Settings{{"postgres.version", "9.5"}}}) {
        EXPECT_THAT(actions(stalled_by(backends, settings)), Not(Contains("backend_flush_after=256kB")));
    }
    Report unread = stalled_by(backends);
    unread.metadata.servers["postgres"].settings_known = false;
    EXPECT_THAT(actions(unread), ElementsAre("slow down backend[7], or move it to quiet hours"));
}

TEST(Advice, MovesTheLogOnlyWhenItSharesTheDisk) {
    Report report = stalled_by(by_role(Cause::app_flush, Detail::sync_file_range, "checkpointer"),
                               {{"postgres.link.pg_wal", "/wal/15"}});
    report.metadata.file_systems.push_back({.mount_point = "/wal", .disks = 1});
    EXPECT_THAT(actions(report), ElementsAre(move_wal));
    report.metadata.file_systems.back().disks = 2;
    EXPECT_THAT(actions(report), Not(Contains(move_wal)));
}

TEST(Advice, FollowsWhyCheckpointsStarted) {
    const auto after = [](const char* reason, Settings settings) {
        Report report =
            stalled_by(by_role(Cause::app_flush, Detail::sync_file_range, "checkpointer"), settings);
        report.checkpoints = {{.reason = reason, .commit_stall_ms = 1000}};
        return actions(report).at(0);
    };
    EXPECT_EQ(after("wal", {}), "max_wal_size=4096MB");
    EXPECT_EQ(after("wal", {{"postgres.max_wal_size", "512"}}), "max_wal_size=2048MB");
    EXPECT_EQ(after("time", {{"postgres.version", "13"}}), "checkpoint_completion_target=0.9");
    EXPECT_EQ(after("time", {}), move_wal);
    EXPECT_THAT(after("immediate force wait", {}), HasSubstr("avoid immediate checkpoints"));
}

TEST(Advice, AddsUpBackendsAndIgnoresSmallOrOwnShares) {
    Report report = stalled_by(by_role(Cause::app_flush, Detail::fsync, "checkpointer"),
                               {{"postgres.checkpoint_flush_after", "0"}});
    report.stalls.clear();
    report.incidents[0].culprits[0].own = true;
    report.incidents[0].culprits.push_back(
        {.origin = by_program(Cause::app_flush, Detail::fsync, "dd"), .ms = 60});
    EXPECT_THAT(actions(report), IsEmpty());
    for (std::uint32_t pid = 100; pid < 150; ++pid) {
        const ProcessRef backend = share(Process{pid, "postgres", "", "backend"});
        report.incidents[0].culprits.push_back(
            {.origin = share(Origin{Cause::kernel_writeback, Detail::periodic, backend, table}), .ms = 10});
    }
    EXPECT_THAT(actions(report), ElementsAre("backend_flush_after=256kB"));
}

TEST(Advice, SizesTheBackgroundThresholdToTheDisk) {
    Report report = stalled_by(share(Origin{Cause::kernel_writeback, Detail::periodic}),
                               {{"vm.dirty_background_bytes", "0"}, {"vm.dirty_background_ratio", "10"}});
    report.stalls.clear();
    report.intervals = {
        {.end_s = 1, .disk_bytes = {0, 200 * mib}, .dirty = DirtyMemory{0, gib, 0, gib, 2 * gib}}};
    conclude(report, {});
    EXPECT_EQ(report.advice.at(0).action, "vm.dirty_background_bytes=16777216");
    EXPECT_THAT(report.advice[0].evidence, HasSubstr("vm.dirty_background_ratio=10 lets 1 GiB get dirty"));
    report.intervals[0].dirty->background_threshold = 16 * mib;
    report.peaks = {};
    EXPECT_THAT(actions(report), IsEmpty());
}

TEST(Advice, RemovesOnlyMountOptionsThatAreThere) {
    Report report = stalled_by(share(Origin{Cause::other_io, Detail::discard}));
    report.stalls.clear();
    report.metadata.file_systems[0].options = "rw,nodiscard";
    EXPECT_THAT(actions(report), IsEmpty());
    report.metadata.file_systems[0].options = "rw,discard";
    EXPECT_THAT(actions(report), ElementsAre("mount /pg without discard"));
}

TEST(Advice, GivesTheDriverItsNextPacing) {
    const auto after = [](const char* pacing) {
        Report report = stalled_by(by_program(Cause::app_flush, Detail::fsync, "wbt-checkpoint"),
                                   {{"load.pacing", pacing}, {"load.comm", "wbt-clients"}});
        report.stalls.clear();
        return actions(report);
    };
    EXPECT_THAT(after("none"), ElementsAre("--pacing bounded"));
    EXPECT_THAT(after("adaptive"), ElementsAre(HasSubstr("slow down the writes")));
}

TEST(Advice, GivesTheThreePiecesThatRemoveMostHarm) {
    Report report = stalled_by(by_program(Cause::app_flush, Detail::fsync, "dd"));
    const auto add = [&](const char* comm, double ms) {
        report.incidents.push_back(
            {.worst_ms = ms,
             .storage = true,
             .culprits = {{.origin = by_program(Cause::app_flush, Detail::fsync, comm), .ms = ms}}});
    };
    add("cp", 200), add("tar", 700), add("rsync", 900), add("tar", 700);
    conclude(report, {});
    EXPECT_THAT(actions(report),
                ElementsAre(HasSubstr("have tar "), HasSubstr("have dd "), HasSubstr("have rsync ")));
    EXPECT_EQ(report.advice[0].harm_ms, 1400);
    EXPECT_THAT(report.advice[0].price, HasSubstr("its fsync must stay"));
}

TEST(Advice, NamesTheMemoryThatTheStatementUses) {
    const auto after = [](const char* query) {
        Origin origin = *by_role(Cause::kernel_writeback, Detail::background, "backend",
                                 "/pg/base/pgsql_tmp/pgsql_tmp7.0");
        origin.task = share(Task{7, "postgres", {.query = query}});
        return actions(stalled_by(share(origin))).at(0);
    };
    for (const char* query : {"CREATE INDEX ON a (b)", "create unique index x on a (b)", "REINDEX TABLE a",
                              "ALTER TABLE a ADD PRIMARY KEY (b)"})
        EXPECT_EQ(after(query), "maintenance_work_mem=1024MB, in that job, before its statement") << query;
    EXPECT_EQ(after("SELECT * FROM a ORDER BY b"), "work_mem=256MB, in that job, before its statement");
    EXPECT_THAT(after(""), Not(HasSubstr("work_mem")));
}

TEST(Advice, DoesNotPaceABackendThatAlsoWritesTheLogInBulk) {
    const OriginRef data = by_role(Cause::kernel_writeback, Detail::background, "backend");
    Report report = stalled_by(data);
    Origin log = *by_role(Cause::app_flush, Detail::fdatasync, "WAL writer", "/pg/pg_wal/01");
    log.dirtier = data->process;
    report.blame = {{.origin = share(log), .ms = 500}};
    EXPECT_THAT(actions(report), ElementsAre(HasSubstr("slow down backend[7]")));
}

TEST(Advice, NamesTheRightFileOfACgroup) {
    const auto after = [](Detail limit) {
        return actions(stalled_by(share(Origin{Cause::io_limit, limit, nullptr, "/db"}))).at(0);
    };
    EXPECT_EQ(after(Detail::io_dot_cost), "raise io.weight of the cgroup /db");
    EXPECT_EQ(after(Detail::io_dot_latency),
              "give the cgroup /db an io.latency target as low as its siblings', or raise theirs");
}

TEST(Advice, QuotesAPathInItsLine) {
    Report report = stalled_by(share(Origin{Cause::other_io, Detail::discard}));
    report.metadata.file_systems[0] = {.mount_point = "/a b;$(c)", .options = "discard"};
    conclude(report, {});
    EXPECT_EQ(report.advice.at(0).line, "mount -o remount,nodiscard '/a b;$(c)'");
}

TEST(Advice, HasNoneWithoutAnIncident) {
    Report report = stalled_by(by_role(Cause::kernel_writeback, Detail::background, "backend"));
    report.incidents.clear();
    conclude(report, {});
    EXPECT_THAT(report.advice, IsEmpty());
    EXPECT_THAT(report.stalls[0].advice, IsEmpty());
}

TEST(Advice, HasNoneForTheUnexplained) {
    EXPECT_THAT(actions(stalled_by(share(Origin{Cause::unexplained, Detail::lost_events}))), IsEmpty());
}

TEST(Advice, FromLogsAloneFollowsThePhases) {
    Report report{.intervals = {{.spike = true, .phase = CheckpointPhase::write}},
                  .checkpoints = {{.reason = "wal"}}};
    EXPECT_THAT(actions(report), ElementsAre("max_wal_size=4GB"));
    report.intervals[0].phase = CheckpointPhase::none;
    EXPECT_THAT(actions(report), IsEmpty());
}

}  // namespace
}  // namespace wbt
