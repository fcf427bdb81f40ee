#include <gmock/gmock.h>
#include <sys/stat.h>

#include <fstream>

#include "analysis/servers/postgres/profile.h"
#include "userspace/servers/postgres/cluster.h"
#include "userspace/servers/postgres/probes.h"

namespace wbt::postgres {
namespace {

namespace fs = std::filesystem;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Pair;

class DataDirectory : public testing::Test {
  protected:
    void SetUp() override {
        std::string name = fs::temp_directory_path() / "wbtrace-XXXXXX";
        ASSERT_NE(mkdtemp(name.data()), nullptr);
        root = fs::canonical(name);
        data = root / "data";
        write("data/PG_VERSION", "15\n");
        write("data/global/pg_control", "");
    }
    void TearDown() override { fs::remove_all(root); }

    void write(const std::string& path, const std::string& content) const {
        fs::create_directories((root / path).parent_path());
        std::ofstream(root / path) << content;
    }

    fs::path root, data;
};

TEST_F(DataDirectory, LaterSettingsWinAndSecretsStayOut) {
    write("etc/postgresql.conf",
          "#fsync = off\r\nShared_Buffers 1GB # big\r\nmax_wal_size=1GB\r\nwal_level = 'logical'#x\r\n"
          "primary_conninfo = 'password=x'\r\ninclude_dir 'conf.d'\r\ninclude_if_exists = 'none'\r\n"
          "include = 'pipe'\r\ncommit_delay = 1\r\n");
    write("etc/conf.d/2.conf", "max_wal_size = '3GB'\ncheckpoint_timeout = 1min\n");
    write("etc/conf.d/3.conf.bak", "max_wal_size = '4GB'\n");
    write("etc/conf.d/1.conf", "max_wal_size = '2GB'\ninclude '1.conf'\n");
    ASSERT_EQ(mkfifo((root / "etc/pipe").c_str(), 0600), 0);
    write("data/postgresql.auto.conf", "checkpoint_timeout = '2min'\ncommit_delay = '2'\n");
    write("data/postmaster.opts", "/bin/postgres \"-c\" \"config_file=" +
                                      (root / "etc/postgresql.conf").string() + "\" \"--commit-delay=3\"\n");
    EXPECT_THAT(*read_configuration(data),
                ElementsAre(Pair("checkpoint_timeout", "2min"), Pair("commit_delay", "3"),
                            Pair("max_wal_size", "3GB"), Pair("shared_buffers", "1GB"),
                            Pair("wal_level", "logical")));
}

TEST_F(DataDirectory, FilesAreKnownThroughLinks) {
    write("wal/x", "");
    write("space/x", "");
    fs::create_directory(data / "pg_tblspc");
    fs::create_directory_symlink(root / "wal", data / "pg_wal");
    fs::create_directory_symlink(root / "space", data / "pg_tblspc/16400");
    fs::create_directory_symlink(root / "gone", data / "pg_tblspc/16401");
    const auto cluster = describe_cluster(data);
    ASSERT_TRUE(cluster);
    EXPECT_THAT(cluster->limitations, testing::Contains(HasSubstr("pg_tblspc/16401")));
    Metadata metadata{.servers = {{"postgres", cluster->server}}};
    metadata.servers["postgres"].relations["pg_tblspc/16400/PG_9.6_1/5/17"] = "orders";
    const auto label = [&](const std::string& path) {
        return Servers(metadata).file_label((root / path).string());
    };
    EXPECT_EQ(label("wal/0001"), "pg_wal/0001");
    EXPECT_EQ(label("space/PG_9.6_1/5/17.2"), "pg_tblspc/16400/PG_9.6_1/5/17.2 (orders)");
    EXPECT_EQ(label("space/PG_9.6_1/5/17_fsm"),
              "pg_tblspc/16400/PG_9.6_1/5/17_fsm (free space map of orders)");
    EXPECT_EQ(label("data/base/5/170"), "base/5/170 (relation)");
    EXPECT_EQ(label("data/base/5"), "base/5");
    EXPECT_EQ(label("data/base/pgsql_tmp/pgsql_tmp7.0"), "base/pgsql_tmp/pgsql_tmp7.0 (temporary file)");
    EXPECT_EQ(label("data/pg_xact/0000"), "pg_xact/0000 (transaction status)");
    EXPECT_EQ(label("data2/base/5/170"), root / "data2/base/5/170");
    metadata.file_systems.push_back({.path = (root / "data2").string()});
    EXPECT_EQ(label("data2/base/5/170"), "base/5/170");
}

TEST_F(DataDirectory, AnotherDirectoryIsRefused) {
    EXPECT_THAT(describe_cluster(root).error().remedy, HasSubstr("SHOW data_directory"));
}

TEST(Roles, ComeFromTitles) {
    const std::pair<const char*, const char*> cases[] = {
        {"postgres: checkpointer ", "checkpointer"},
        {"postgres: 15/main: background writer ", "background writer"},
        {"postgres: writer process   ", "background writer"},
        {"postgres: my cluster: walwriter ", "WAL writer"},
        {"postgres: autovacuum worker shop", "autovacuum"},
        {"postgres: checkpointer shop [local] COMMIT", "backend"},
        {"postgres: app shop ::1(5123) idle in transaction (aborted)", "backend"},
        {"postgres: walsender repl 10.0.0.2(5123) streaming 0/3", "WAL sender"},
        {"postgres: logical replication launcher ", "background worker"},
        {"bash", ""},
    };
    for (const auto& [title, role] : cases) EXPECT_EQ(role_in_title(title), role) << title;
}

std::vector<Phase> phases_of(int version,
                             const std::vector<std::pair<postgres_probe, std::uint64_t>>& probes) {
    CheckpointPhases follower(version);
    std::vector<Phase> all;
    std::uint64_t time_ns = 0;
    for (const auto& [probe, value] : probes) {
        for (const Phase& phase :
             follower.follow({.time_ns = time_ns += 1000, .value = value, .probe = probe})) {
            all.push_back(phase);
        }
    }
    return all;
}

TEST(Probes, ACheckpointEndsAfterItsCleanUp) {
    const auto phases = phases_of(15, {{POSTGRES_CHECKPOINT_START, 0x6c},
                                       {POSTGRES_WRITE_START, 0x6c},
                                       {POSTGRES_SYNC_START, 0},
                                       {POSTGRES_SYNC_DONE, 128},
                                       {POSTGRES_CHECKPOINT_DONE, 0}});
    ASSERT_EQ(phases.size(), 5);
    EXPECT_EQ(phases[0].reason, "immediate force wait");
    EXPECT_EQ(phases[1].kind, PhaseKind::write_start);
    EXPECT_EQ(phases[4].time, 5);
    EXPECT_EQ(phases[4].bytes, mib);
}

TEST(Probes, ARestartpointEndsWithItsSyncPhase) {
    const auto phases =
        phases_of(11, {{POSTGRES_WRITE_START, 0x80}, {POSTGRES_SYNC_START, 0}, {POSTGRES_SYNC_DONE, 128}});
    ASSERT_EQ(phases.size(), 5);
    EXPECT_EQ(phases[0].reason, "time");
    EXPECT_EQ(phases[4].kind, PhaseKind::checkpoint_end);
}

TEST(Probes, ACheckpointAlreadyUnderWayHasNoSize) {
    const auto phases = phases_of(15, {{POSTGRES_ALREADY_WRITING, 0},
                                       {POSTGRES_SYNC_START, 0},
                                       {POSTGRES_SYNC_DONE, 7},
                                       {POSTGRES_CHECKPOINT_DONE, 0}});
    ASSERT_EQ(phases.size(), 4);
    EXPECT_TRUE(phases[0].approximate);
    EXPECT_FALSE(phases[3].bytes);
}

}  // namespace
}  // namespace wbt::postgres
