#include <gmock/gmock.h>

#include "analysis/trace/entities.h"
#include "analysis/trace/framing.h"
#include "analysis/trace/reader.h"
#include "analysis/trace/writer.h"

namespace wbt {
namespace {

using testing::HasSubstr;

struct Opened {
    std::string error;
    Metadata metadata;
    std::vector<Event> events;
    TraceCondition condition;

    template <class T>
    std::size_t count() const {
        return std::ranges::count_if(events,
                                     [](const Event& event) { return std::holds_alternative<T>(event); });
    }
};

Opened open_bytes(std::string bytes) {
    auto reader = TraceReader::open({fmemopen(bytes.data(), bytes.size(), "r"), std::fclose}, "t.wbt");
    if (!reader) return {reader.error().message};
    Opened opened{.metadata = reader->metadata()};
    opened.condition = reader->read([&](const Event& event) { opened.events.push_back(event); });
    return opened;
}

std::string chunk_of(const std::vector<Event>& events) {
    ChunkEncoder encoder;
    for (const Event& event : events) encoder.add(event);
    return encoder.finish();
}

// A header, three chunks of ten requests, and the end.
std::vector<std::string> pieces() {
    const OriginRef origin = share(Origin{Cause::app_flush, Detail::fsync, share(Process{7, "db"}), "/data"});
    std::vector<std::string> all{trace_header({.kernel = "6.1", .disks = {{.name = "sda"}}})};
    for (Micros time = 0; all.size() < 4;) {
        std::vector<Event> events(10);
        for (Event& event : events) event = Request{.time = time += 1000, .bytes = 4096, .origin = origin};
        all.push_back(chunk_of(events));
    }
    all.push_back(trace_end());
    return all;
}

std::string joined(const std::vector<std::string>& parts) {
    std::string whole;
    for (const std::string& part : parts) whole += part;
    return whole;
}

TEST(TraceFile, GivesBackWhatWasWritten) {
    const ProcessRef odd = share(Process{42, "a\n\xff", "/db.service", "checkpointer", 77});
    const SiteRef site = share(Site{odd, 43, CallName::fdatasync, "/wal/\x1b", 5, true});
    const OriginRef origin =
        share(Origin{Cause::journal, Detail::commit, odd, "/f", true, share(Stack{{"main"}})});
    LoadSample sample{
        .time = 40, .duration = 9, .transactions = 2.5, .latency = {.mean = 0.0}, .skipped = 0, .line = "x"};
    sample.histogram.add(12345);
    const std::vector<Event> events{
        Request{10, 3, 2, 31, Operation::discard, gib, origin, "/cg", true, true, true, true},
        Sleep{20, 5, 1, site, share(Stack{{"a", "", "b"}}), odd, 9, true, true, true, true},
        Call{30, 4, site, -5, 7, 1, 2, 3, true, true, true},
        sample,
        ClockStep{50, -7},
        Blindness{60, BlindKind::mount_beneath, "/srv/new"}};
    const Metadata metadata{
        .start = 5, .slower_than = 0, .victims = {{1, 2}}, .remarks = {{"a", ""}, {"b", "c"}}};

    const Opened opened = open_bytes(trace_header(metadata) + chunk_of(events) + trace_end());
    ASSERT_EQ(opened.events.size(), 6U);
    EXPECT_TRUE(opened.condition.complete);
    EXPECT_EQ(opened.metadata.remarks, metadata.remarks);
    EXPECT_EQ(opened.metadata.slower_than, 0);
    EXPECT_EQ(std::get<Request>(opened.events[0]).origin->key, origin->key);
    EXPECT_EQ(std::get<Sleep>(opened.events[1]).site->key, site->key);
    EXPECT_EQ(std::get<Call>(opened.events[2]).result, -5);
    const auto& load = *std::get<Boxed<LoadSample>>(opened.events[3]);
    EXPECT_EQ(load.histogram, sample.histogram);
    EXPECT_EQ(load.latency.mean, 0.0);
    EXPECT_EQ(load.late, std::nullopt);
    EXPECT_EQ(std::get<ClockStep>(opened.events[4]).step, -7);
    EXPECT_EQ(std::get<Blindness>(opened.events[5]).kind, BlindKind::mount_beneath);
    EXPECT_EQ(chunk_of(opened.events), chunk_of(events));
}

TEST(TraceFile, KeepsThreadsSessionsAndWakeups) {
    const ProcessRef backend = share(Process{42, "postgres"});
    const TaskRef task =
        share(Task{43, "io", {"etl", "shop", "cron", "vacuum \xff", {{"work_mem", "1GB"}}}, backend});
    const SiteRef site = share(Site{backend, 43, CallName::lock_wait, "", 0, true, task});
    const OriginRef origin =
        share(Origin{Cause::app_flush, Detail::syncfs, backend, "/f", false, nullptr, task, backend, task});
    const std::vector<Event> events{Request{.time = 1, .origin = origin},
                                    Wakeup{2, 1, site, site, "Lock:tuple", true},
                                    LogBytes{3, gib, backend, task},
                                    LogWait{4, 1, backend, task},
                                    Sleep{.time = 5, .site = site, .waker_task = task},
                                    RelationName{6, "postgres", "base/5/7", "orders"}};

    const Opened opened =
        open_bytes(trace_header({.follows_wakeups = true}) + chunk_of(events) + trace_end());
    ASSERT_EQ(opened.events.size(), 6U);
    EXPECT_TRUE(opened.metadata.follows_wakeups);
    EXPECT_EQ(std::get<Request>(opened.events[0]).origin->key, origin->key);
    const auto& wakeup = std::get<Wakeup>(opened.events[1]);
    EXPECT_EQ(std::tuple(wakeup.site->key, wakeup.wait, wakeup.blocks),
              std::tuple(site->key, "Lock:tuple", true));
    EXPECT_EQ(wakeup.waker->task->session.settings, task->session.settings);
    EXPECT_EQ(std::get<LogBytes>(opened.events[2]).bytes, gib);
    EXPECT_EQ(std::get<LogWait>(opened.events[3]).task->key, task->key);
    EXPECT_EQ(std::get<Sleep>(opened.events[4]).waker_task->key, task->key);
    EXPECT_EQ(std::get<RelationName>(opened.events[5]).relation, "orders");
}

TEST(TraceFile, KeepsRestsAndCountedRequests) {
    const std::vector<Event> events{Request{.time = 1, .origin = share(Origin{}), .counted = 128},
                                    Rest{9, 8, 50}};
    const Opened opened = open_bytes(trace_header({}) + chunk_of(events) + trace_end());
    ASSERT_EQ(opened.events.size(), 2U);
    EXPECT_EQ(std::get<Request>(opened.events[0]).requests(), 128U);
    const auto& rest = std::get<Rest>(opened.events[1]);
    EXPECT_EQ(std::tuple(rest.time, rest.duration, rest.sample), std::tuple(9, 8, 50));
}

TEST(TraceFile, CutAtAnyByteGivesAllWholeChunksAndAWarning) {
    const std::vector<std::string> parts = pieces();
    const std::string whole = joined(parts);
    for (std::size_t length = 1; length < whole.size(); ++length) {
        SCOPED_TRACE(length);
        std::size_t whole_parts = 0;
        for (std::size_t end = parts[0].size(); end <= length; end += parts[++whole_parts].size()) continue;
        const Opened opened = open_bytes(whole.substr(0, length));
        ASSERT_EQ(opened.error.empty(), whole_parts > 0);
        if (whole_parts == 0) continue;
        ASSERT_EQ(opened.events.size(), 10 * (whole_parts - 1));
        ASSERT_FALSE(opened.condition.complete);
        ASSERT_THAT(opened.condition.warnings.at(0), HasSubstr("incomplete"));
    }
}

TEST(TraceFile, ADamagedByteCostsOnlyItsChunk) {
    for (std::size_t at = 0; at < pieces()[2].size(); ++at) {
        SCOPED_TRACE(at);
        std::vector<std::string> parts = pieces();
        parts[2][at] ^= 0x10;
        const Opened opened = open_bytes(joined(parts));
        ASSERT_EQ(opened.count<Request>(), 20U);
        const auto& loss = std::get<Loss>(opened.events.at(10));
        ASSERT_EQ(loss.time - loss.duration, 10000);
        ASSERT_EQ(loss.time, 21000);
        ASSERT_THAT(opened.condition.warnings.at(0), HasSubstr("damaged"));
    }
}

TEST(TraceFile, RefusesANewerFormatByName) {
    std::string whole = joined(pieces());
    whole[stored::magic.size()] = 9;
    EXPECT_THAT(open_bytes(whole).error, HasSubstr("trace format 9"));
}

TEST(TraceFile, PassesOverChunksAndEventsOfALaterVersion) {
    using namespace std::string_literals;
    std::vector<std::string> parts = pieces();
    // An event under field 100 that moves the time on by 40 ms, then a Tick 1 us later.
    parts.insert(parts.end() - 1, stored::frame_chunk(stored::ChunkKind::events,
                                                      "\xa2\x06\x04\x08\x80\xf1\x04\x0a\x02\x08\x02"s));
    parts.insert(parts.begin() + 1, stored::frame_chunk(static_cast<stored::ChunkKind>(77), "news"));
    const Opened opened = open_bytes(joined(parts));
    EXPECT_TRUE(opened.condition.complete);
    EXPECT_EQ(time_of(opened.events.at(30)), 40001);
}

TEST(TraceFile, AValueOfALaterVersionCostsOnlyItself) {
    const ProcessRef process = share(Process{7, "db"});
    const OriginRef origin = share(Origin{static_cast<Cause>(42), Detail::fsync, process, "/data"});
    const Opened opened =
        open_bytes(trace_header({}) +
                   chunk_of({Request{.time = 1, .operation = static_cast<Operation>(9), .origin = origin},
                             Phase{2, static_cast<PhaseKind>(9)}, Phase{3, PhaseKind::sync_start}}) +
                   trace_end());
    EXPECT_TRUE(opened.condition.complete);
    const auto& request = std::get<Request>(opened.events.at(0));
    EXPECT_EQ(request.operation, Operation::other);
    EXPECT_EQ(request.origin->key,
              share(Origin{Cause::unexplained, Detail::unknown_origin, process, "/data"})->key);
    EXPECT_EQ(opened.count<Phase>(), 1U);
    EXPECT_EQ(time_of(opened.events.at(2)), 3);
}

TEST(TraceFile, AWordOrALargeNumberOfALaterVersionIsNotTakenForOurs) {
    using namespace std::string_literals;
    // Origins with the cause 257, and with the cause 2 and the detail "new"; then a flusher's round for each.
    const std::string chunk =
        "\xda\x3e\x03\x08\x81\x02\xda\x3e\x07\x08\x02\x12\x03new\x32\x02\x18\x01\x32\x02\x18\x02"s;
    const Opened opened =
        open_bytes(trace_header({}) + stored::frame_chunk(stored::ChunkKind::events, chunk) + trace_end());
    EXPECT_TRUE(opened.condition.complete);
    EXPECT_EQ(std::get<FlusherWork>(opened.events.at(0)).origin->cause, Cause::unexplained);
    EXPECT_EQ(std::get<FlusherWork>(opened.events.at(1)).origin->key,
              share(Origin{Cause::app_flush, Detail::other})->key);
}

TEST(TraceFile, SettingsKeepTheirStoredNames) {
    const Settings stored{{"disk.sda.wbt_lat_usec", "-1"},
                          {"disk.sdz.new", "1"},
                          {"load.pacing", "none"},
                          {"logs.checkpoints", "known"},
                          {"machine.io_limit", "io.max"},
                          {"postgres.data_directory", "/pg"},
                          {"postgres.link.pg_wal", "/wal"},
                          {"postgres.log_waits", "counted"},
                          {"postgres.relation.base/5/1", "a.b"},
                          {"postgres.work_mem", "1MB"},
                          {"vm.dirty_bytes", "0"}};
    Metadata written{.disks = {{.name = "sda"}}};
    take_settings(stored, written);
    const Metadata read = open_bytes(trace_header(written)).metadata;
    EXPECT_EQ(stored_settings(read), stored);
    const Server& server = read.servers.at("postgres");
    EXPECT_EQ(server.settings, (Settings{{"work_mem", "1MB"}}));
    EXPECT_EQ(server.links.at("pg_wal"), "/wal");
    EXPECT_EQ(server.relations.at("base/5/1"), "a.b");
    EXPECT_TRUE(server.counts_log_waits && server.settings_known && read.checkpoints_known);
    EXPECT_EQ(std::tuple(read.disks[0].wbt_lat_usec, read.dirty.bytes, read.dirty.ratio, read.io_limit),
              std::tuple(-1, 0, Tunable(), Detail::io_dot_max));
}

TEST(TraceFile, TheFirstReleasesLimitationMarksTheSettingsAsUnknown) {
    const Metadata old{
        .servers = {{"postgres", {.version = "15"}}},
        .limitations = {"postgresql.conf was not found, so advice cannot cite the server's settings"}};
    EXPECT_FALSE(open_bytes(trace_header(old)).metadata.servers.at("postgres").settings_known);
}

TEST(TraceFile, RefusesEventsThatTheAnalysisCouldNotTrust) {
    const SiteRef site = share(Site{share(Process{1})});
    for (const Event& bad :
         std::vector<Event>{Request{.time = 1}, Sleep{1, 5, 6, site}, Sleep{1, -5, 0, site},
                            LoadSample{.time = 1, .transactions = -1}, Tick{-1}}) {
        const Opened opened = open_bytes(trace_header({}) + chunk_of({bad}) + trace_end());
        EXPECT_TRUE(opened.events.empty());
        EXPECT_FALSE(opened.condition.complete);
    }
}

TEST(TraceFile, WillNotInflateAChunkPastTheLimit) {
    const std::string bomb =
        stored::frame_chunk(stored::ChunkKind::events, std::string(stored::largest_chunk + 1, '\0'));
    EXPECT_THAT(open_bytes(trace_header({}) + bomb + trace_end()).condition.warnings.at(0),
                HasSubstr("damaged"));
}

TEST(CgroupOwnerTest, KnowsSystemdAndTheRuntimes) {
    const std::string id = "3f2a9c1b7d44" + std::string(52, 'e');
    EXPECT_EQ(owner_of_cgroup("/system.slice/system-postgresql.slice/postgresql@15-main.service").unit,
              "postgresql@15-main.service");
    EXPECT_EQ(owner_of_cgroup("/system.slice/docker-" + id + ".scope").container, "3f2a9c1b7d44");
    EXPECT_EQ(owner_of_cgroup("/kubepods/burstable/pod12-34/" + id).container, "3f2a9c1b7d44");
    EXPECT_EQ(owner_of_cgroup("/lxc.payload.db1/init.scope").container, "db1");
    EXPECT_EQ(owner_of_cgroup("/user.slice/session-2.scope").container, "");
}

TEST(CgroupOwnerTest, KnowsPodsUnderEachDriverAndRuntime) {
    const std::string id = "3f2a9c1b7d44" + std::string(52, 'e'), node(64, 'a');
    const std::string slice =
        "/kubepods.slice/kubepods-burstable.slice/kubepods-burstable-pod12ab_34cd.slice/";
    const std::vector<std::string> paths{
        "/kubepods/pod12ab-34cd/" + id,
        "/kubepods/besteffort/pod12ab-34cd/crio-" + id,
        slice + "cri-containerd-" + id + ".scope",
        slice + "crio-" + id + ".scope/container",
        slice + "docker-" + id + ".scope",
        "/system.slice/containerd.service/kubepods-pod12ab_34cd.slice:cri-containerd:" + id,
        "/docker/" + node +
            "/kubelet.slice/kubelet-kubepods.slice/kubelet-kubepods-pod12ab_34cd.slice/cri-containerd-" + id +
            ".scope"};
    for (const std::string& path : paths) {
        EXPECT_EQ(owner_of_cgroup(path).pod_uid, "12ab-34cd") << path;
        EXPECT_EQ(owner_of_cgroup(path).container, "3f2a9c1b7d44") << path;
    }
    EXPECT_EQ(owner_of_cgroup("/kubepods.slice/kubepods-burstable.slice").pod_uid, "");
    EXPECT_EQ(owner_of_cgroup("/podman/podcast").pod_uid, "");
}

}  // namespace
}  // namespace wbt
