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

TEST(Servers, ANeighbourServesNoClientsOfADescribedServer) {
    const auto serves = [](const Metadata& metadata, const char* comm, const char* role,
                           const std::string& path) {
        return Servers(metadata).serves_clients(site_of(comm, role, CallName::fsync, path));
    };
    EXPECT_TRUE(serves(cluster, "postgres", "backend", ""));
    EXPECT_TRUE(serves(cluster, "postgres", "WAL writer", segment));
    EXPECT_TRUE(serves(cluster, "postgres", "", segment));
    EXPECT_FALSE(serves(cluster, "postgres", "checkpointer", segment));
    EXPECT_FALSE(serves(cluster, "postgres", "", "/other/pg_wal/1"));
    EXPECT_FALSE(serves(cluster, "dd", "", "/pg/dump"));
    EXPECT_TRUE(serves({}, "dd", "", "/pg/dump"));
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
    EXPECT_TRUE(holds("backend", fsync, "/wal/xlogtemp.7"));
    EXPECT_FALSE(holds("checkpointer", fsync, "/wal/xlogtemp.7"));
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
    EXPECT_TRUE(Servers(later).serves_clients(site_of("newdb", "worker", CallName::fsync, "/new/log")));
}

}  // namespace
}  // namespace wbt
