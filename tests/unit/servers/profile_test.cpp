#include "analysis/servers/profile.h"

#include <gmock/gmock.h>

namespace wbt {
namespace {

const std::string segment = "/wal/000000010000000A00000031";
const Metadata cluster{
    .servers = {
        {"postgres", {.data_directory = "/pg", .links = {{"pg_wal", "/wal"}}, .counts_log_waits = true}}}};

Site site_of(const char* comm, const char* role, CallName call, const std::string& path) {
    return {share(Process{1, comm, "", role}), 1, call, path};
}

TEST(Servers, KnowTheLogByTheClusterOrElseByItsName) {
    EXPECT_TRUE(Servers(cluster).is_log(segment));
    EXPECT_TRUE(Servers(cluster).is_log("/pg/pg_xlog/1"));
    for (const char* path :
         {"/other/pg_wal/1", "/wallet/1", "/pg/pg_wal.old/1", "/pg/base/5/1", "/data/wal-1", ""})
        EXPECT_FALSE(Servers(cluster).is_log(path)) << path;
    const Metadata bare, run{.servers = {{"load", {.settings = {{"comm", "wbt-clients"}}}}}};
    EXPECT_TRUE(Servers(bare).is_log("/other/pg_wal/1"));
    EXPECT_FALSE(Servers(bare).is_log("/data/wal-1"));
    EXPECT_TRUE(Servers(run).is_log("/data/wal-1"));
    EXPECT_FALSE(Servers(run).is_log("/other/pg_wal/1"));
}

TEST(Servers, ANeighboursWaitsAreNotFelt) {
    const auto felt = [](const Metadata& metadata, const char* comm, const char* role,
                         const std::string& path) {
        return Servers(metadata).is_felt(site_of(comm, role, CallName::fsync, path));
    };
    EXPECT_TRUE(felt(cluster, "postgres", "backend", ""));
    EXPECT_TRUE(felt(cluster, "postgres", "WAL writer", segment));
    EXPECT_TRUE(felt(cluster, "postgres", "", segment));
    EXPECT_FALSE(felt(cluster, "postgres", "checkpointer", segment));
    EXPECT_FALSE(felt(cluster, "postgres", "", "/other/pg_wal/1"));
    EXPECT_FALSE(felt(cluster, "dd", "", "/pg/dump"));
    EXPECT_FALSE(felt(cluster, "sysbench", "", "/pg/test_file.0"));
    EXPECT_TRUE(felt(cluster, "pgbench", "", "/pg/pgbench_log.1"));
    EXPECT_FALSE(
        felt({.servers = {{"load", {.settings = {{"comm", "wbt-clients"}}}}}}, "pgbench", "", "/log"));
    EXPECT_TRUE(felt({}, "dd", "", "/pg/dump"));
    EXPECT_FALSE(felt({}, "postgres", "checkpointer", segment));
}

TEST(Servers, ClaimNoRoleOfAnother) {
    EXPECT_EQ(Servers(cluster).role_of({{1, "newdb", "", "page cleaner"}}).job, Job::outsider);
}

TEST(Servers, OnlyThoseInXLogWriteHoldTheLogsLock) {
    using enum CallName;
    const auto holds = [](const char* role, CallName call, const std::string& path,
                          const char* comm = "postgres") {
        return Servers(cluster).holds_log_lock(site_of(comm, role, call, path));
    };
    for (const char* role : {"backend", "WAL writer", "autovacuum", "checkpointer", "background writer"}) {
        EXPECT_TRUE(holds(role, write, segment) && holds(role, fdatasync, segment)) << role;
    }
    for (const auto& [call, path] :
         {std::pair{fsync, "/wal/xlogtemp.7"}, {rename, "/wal"}, {fsync, "/wal"}}) {
        EXPECT_TRUE(holds("backend", call, path)) << path;
        EXPECT_FALSE(holds("checkpointer", call, path)) << path;
    }
    EXPECT_FALSE(holds("backend", fsync, "/wal/archive_status"));
    EXPECT_FALSE(holds("checkpointer", fsync, segment));
    EXPECT_FALSE(holds("backend", read, segment));
    EXPECT_FALSE(holds("backend", stat, segment));
    EXPECT_FALSE(holds("backend", fsync, segment + ".00000028.backup"));
    EXPECT_FALSE(holds("backend", fdatasync, "/pg/base/5/1"));
    EXPECT_FALSE(holds("WAL receiver", fdatasync, segment));
    EXPECT_FALSE(holds("", fsync, segment, "rsync"));

    Metadata syncing_all = cluster;
    syncing_all.servers["postgres"].settings["wal_sync_method"] = "fsync";
    EXPECT_TRUE(Servers(syncing_all).holds_log_lock(site_of("postgres", "checkpointer", fsync, segment)));
}

TEST(Servers, OneWithoutAProfileIsPassedOver) {
    const Metadata later{.servers = {{"newdb", {.data_directory = "/new"}}}};
    EXPECT_EQ(Servers(later).file_label("/new/log"), "/new/log");
    EXPECT_TRUE(Servers(later).is_felt(site_of("newdb", "worker", CallName::fsync, "/new/log")));
}

}  // namespace
}  // namespace wbt
