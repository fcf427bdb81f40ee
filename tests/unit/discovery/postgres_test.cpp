#include <gmock/gmock.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include <csignal>
#include <fstream>

#include "analysis/servers/postgres/profile.h"
#include "tests/unit/discovery/folder.h"
#include "userspace/servers/postgres/checkpoint_stats.h"
#include "userspace/servers/postgres/cluster.h"
#include "userspace/servers/postgres/late_names.h"
#include "userspace/servers/postgres/probes.h"
#include "userspace/servers/postgres/running_settings.h"
#include "userspace/servers/postgres/server_memory.h"
#include "userspace/sys/child_process.h"

namespace wbt::postgres {
namespace {

namespace fs = std::filesystem;
using testing::ElementsAre;
using testing::Field;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Pair;

class DataDirectory : public Folder {
  protected:
    void SetUp() override {
        Folder::SetUp();
        data = root / "data";
        write("data/PG_VERSION", "15\n");
        write("data/global/pg_control", "");
    }

    fs::path data;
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
    EXPECT_THAT(*read_configuration(ServerRoot::ours(data)),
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

// The trace starts at 1 s, when the server's clock shows 101 s. Times are in its milliseconds.
class Readings : public testing::Test {
  protected:
    std::vector<Phase> at(Micros now_ms, std::array<std::int64_t, 5> times, std::int32_t buffers = 0) {
        for (std::int64_t& time : times) time *= millisecond;
        const Micros now = now_ms * millisecond;
        return phases.follow({times, buffers}, now - 100 * second, now + 946'684'800 * second);
    }

    static auto is(PhaseKind kind, Micros time_ms, bool approximate = false) {
        return AllOf(Field(&Phase::kind, kind), Field(&Phase::time, time_ms * millisecond),
                     Field(&Phase::approximate, approximate));
    }

    StatsPhases phases{second};
};

TEST_F(Readings, EachPhaseIsToldOnceAtItsOwnTime) {
    EXPECT_THAT(at(102'001, {102'000}), IsEmpty());
    EXPECT_THAT(at(102'011, {102'000, 102'002}, 5),
                ElementsAre(is(PhaseKind::checkpoint_start, 2000), is(PhaseKind::write_start, 2002)));
    const auto rest = at(103'010, {102'000, 102'002, 103'001, 103'002, 103'003}, 128);
    ASSERT_THAT(rest, ElementsAre(is(PhaseKind::sync_start, 3001), is(PhaseKind::sync_end, 3002),
                                  is(PhaseKind::checkpoint_end, 3003)));
    EXPECT_EQ(rest[2].bytes, mib);
    EXPECT_THAT(at(103'020, {102'000, 102'002, 103'001, 103'002, 103'003}, 128), IsEmpty());
}

TEST_F(Readings, AnEarlierCheckpointAndASkippedOneAreNone) {
    EXPECT_THAT(at(101'000, {90'000, 90'001, 90'002, 90'003, 90'004}), IsEmpty());
    EXPECT_THAT(at(120'005, {120'000}), IsEmpty());
    EXPECT_THAT(at(150'005, {150'000}), IsEmpty());
}

TEST_F(Readings, OneUnderWayStartsWithTheTraceAndHasNoSize) {
    EXPECT_THAT(at(101'001, {90'000, 90'001}, 7), ElementsAre(is(PhaseKind::checkpoint_start, 1000, true),
                                                              is(PhaseKind::write_start, 1000, true)));
    EXPECT_FALSE(at(102'005, {90'000, 90'001, 102'000, 102'001, 102'002}, 9).at(2).bytes);
}

TEST_F(Readings, AnEndThatWasNotSeenIsApproximate) {
    at(102'005, {102'000, 102'001, 102'002}, 128);
    const auto next = at(102'015, {102'010, 102'011});
    ASSERT_THAT(next, ElementsAre(is(PhaseKind::checkpoint_end, 2010, true),
                                  is(PhaseKind::checkpoint_start, 2010), is(PhaseKind::write_start, 2011)));
    EXPECT_EQ(next[0].bytes, mib);
    EXPECT_THAT(at(102'025, {}), ElementsAre(is(PhaseKind::checkpoint_end, 2025, true)));
}

TEST_F(Readings, AnyTimesStayInOrderAndWithinTheTrace) {
    const auto told =
        phases.follow({{INT64_MAX, INT64_MIN, 1, INT64_MAX}, -1}, 2 * second, 946'684'900 * second);
    ASSERT_EQ(told.size(), 4);
    for (const Phase& phase : told) EXPECT_THAT(phase, is(phase.kind, 2000, true));
}

TEST(RelationFiles, AreKnownByAnyForkOrSegment) {
    const auto parts = [](std::string_view path) {
        const RelationFile file = RelationFile::at(path).value();
        return std::tuple(file.database, file.tablespace, file.number, file.name);
    };
    EXPECT_EQ(parts("base/5/17_fsm.2"), std::tuple(5, 1663, 17, "base/5/17"));
    EXPECT_EQ(parts("global/1262"), std::tuple(0, 1664, 1262, "global/1262"));
    EXPECT_EQ(parts("pg_tblspc/9/PG_9.6_1/5/17.1"), std::tuple(5, 9, 17, "pg_tblspc/9/PG_9.6_1/5/17"));
    for (const char* other :
         {"", "base/5", "base/5/t3_17", "base/5/PG_VERSION", "base/5/1);--", "base/5/99999999999",
          "base/pgsql_tmp/17", "global/pg_control", "pg_xact/0000", "pg_tblspc/9/PG_9.6_1/5"}) {
        EXPECT_FALSE(RelationFile::at(other)) << other;
    }
}

TEST(UnnamedFiles, AreAskedAboutEverMoreRarelyUntilNamed) {
    UnnamedFiles files;
    files.add(*RelationFile::at("base/5/17"), 0);
    std::vector<int> asked;
    for (int now = 1; now < 20; ++now) {
        if (!files.take_due(now * second).empty()) asked.push_back(now);
    }
    EXPECT_THAT(asked, ElementsAre(1, 2, 4, 8, 16));
    files.make_all_due();
    EXPECT_EQ(files.take_due(20 * second).size(), 1);
    files.note_named("base/5/17");
    files.add(*RelationFile::at("base/5/17.1"), 21 * second);
    EXPECT_THAT(files.take_due(100 * second), IsEmpty());
}

TEST(UnnamedFiles, AFloodIsBoundedAndEachQuestionIsForOneDatabase) {
    UnnamedFiles files;
    constexpr std::uint32_t flood = 50'000;
    for (std::uint32_t number = 1; number <= flood; ++number)
        files.add({.database = number % 2, .number = number, .name = std::to_string(number)}, number);
    std::set<std::uint32_t> asked;
    for (std::vector<RelationFile> batch; !(batch = files.take_due(second)).empty();) {
        EXPECT_LE(batch.size(), 1000);
        EXPECT_THAT(batch, testing::Each(Field(&RelationFile::database, batch[0].database)));
        for (const RelationFile& file : batch) asked.insert(file.number);
    }
    EXPECT_LE(asked.size(), 20'000);
    EXPECT_TRUE(asked.contains(flood));
}

TEST(LoginSettings, TheNarrowestWinsAndARoleOutranksADatabase) {
    LoginSettings logins;
    logins.add("", "", "work_mem", "1MB");
    logins.add("", "", "commit_delay", "1");
    logins.add("", "shop", "work_mem", "2MB");
    logins.add("etl", "", "work_mem", "3MB");
    logins.add("etl", "lake", "work_mem", "4MB");
    logins.add("etl", "lake", "app.password", "secret");
    EXPECT_EQ(logins.of("app", "other").at("work_mem"), "1MB");
    EXPECT_EQ(logins.of("app", "shop").at("work_mem"), "2MB");
    EXPECT_EQ(logins.of("", "shop").at("work_mem"), "2MB");
    EXPECT_EQ(logins.of("etl", "shop").at("work_mem"), "3MB");
    EXPECT_THAT(logins.of("etl", "lake"), ElementsAre(Pair("commit_delay", "1"), Pair("work_mem", "4MB")));
    EXPECT_THAT(logins.of("", ""), IsEmpty());
}

TEST(ServerMemory, ReadsAnExportedVariableUntilTheProcessEnds) {
    auto shell = ChildProcess::start({.argv = {"bash", "-c", "kill -STOP $$"}});
    ASSERT_TRUE(shell);
    siginfo_t stopped{};
    ASSERT_EQ(waitid(P_PID, shell->pid(), &stopped, WSTOPPED), 0);
    const auto memory = ServerMemory::of(shell->pid());
    ASSERT_TRUE(memory) << memory.error().message;
    const std::uint64_t address = memory->address_of("dollar_dollar_pid").value();
    EXPECT_EQ(memory->read<pid_t>(address), shell->pid());
    EXPECT_GT(address, memory->start_code());
    EXPECT_FALSE(memory->address_of("dollar_dollar"));
    shell->stop(SIGKILL, second);
    EXPECT_FALSE(memory->read<pid_t>(address));
    EXPECT_FALSE(ServerMemory::of(shell->pid()));
}

}  // namespace
}  // namespace wbt::postgres
