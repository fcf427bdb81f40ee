#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <filesystem>
#include <fstream>
#include <future>
#include <random>

#include "userspace/watch/flight_recorder.h"

namespace wbt::watch {
namespace {

namespace fs = std::filesystem;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;
using testing::SizeIs;

constexpr std::uint32_t own_pid = 1;
const Metadata metadata{.start = 1000 * second,
                        .traced = true,
                        .recorder_pid = own_pid,
                        .file_systems = {{.path = "/data", .disks = 1}},
                        .disks = {{.name = "sda"}}};

// Feeds a flight recorder, on a clock that counts seconds from the start.
class Flight {
  public:
    explicit Flight(const FlightOptions& options = {})
        : recorder(
              metadata, options, [this](Capture capture) { captures.push_back(std::move(capture)); },
              nullptr) {}

    void idle_until(double seconds) {
        for (; now_ < at(seconds); now_ += 100 * millisecond) recorder.add(Tick{now_});
    }

    void stall(double from, double to, std::uint32_t pid = 42, bool unfinished = false) {
        idle_until(to);
        const SiteRef site =
            share(Site{share(Process{pid, "db"}), pid, CallName::fdatasync, "/data/wal", 1, true});
        recorder.add(
            Sleep{.time = at(to), .duration = at(to) - at(from), .site = site, .unfinished = unfinished});
    }

    // Requests that do not compress.
    void busy_until(double seconds) {
        const OriginRef origin = share(Origin{Cause::other_io, Detail::read});
        for (; now_ < at(seconds); now_ += 100) {
            recorder.add(
                Request{.time = now_, .operation = Operation::read, .bytes = random_(), .origin = origin});
        }
    }

    static Micros at(double seconds) { return metadata.start + static_cast<Micros>(seconds * second); }

    std::vector<Capture> captures;
    FlightRecorder recorder;

  private:
    Micros now_ = metadata.start;
    std::minstd_rand random_{1};
};

TEST(FlightRecorder, SavesTheTimeAroundAStall) {
    Flight flight;
    flight.stall(50, 50.4);
    flight.stall(100, 101);
    flight.idle_until(105);
    EXPECT_THAT(flight.captures, IsEmpty());
    flight.idle_until(110);
    ASSERT_THAT(flight.captures, SizeIs(1));
    EXPECT_NEAR(flight.captures[0].stall->duration_ms, 1000, 1);

    const Report report = *flight.captures[0].snapshot.analyse();
    EXPECT_TRUE(report.complete);
    EXPECT_EQ(report.metadata.remarks.at("watch.trigger"), "stall");
    EXPECT_NEAR(report.duration_s, 60.5, 1);
    EXPECT_EQ(report.metadata.start % second, 0);
    EXPECT_NEAR(report.stalls.at(0).start_s + to_seconds(report.metadata.start - metadata.start), 100, 0.001);
}

TEST(FlightRecorder, AStormOfStallsMakesFewTracesThatMissNone) {
    Flight flight;
    for (int start = 1; start < 120; start += 2) flight.stall(start, start + 0.6);
    flight.recorder.finish();
    EXPECT_THAT(flight.captures, SizeIs(5));
    std::set<long> saved;
    for (const Capture& capture : flight.captures) {
        std::vector<double> starts;
        const auto report = capture.snapshot.analyse(
            {.on_stall = [&](const Stall& stall) { starts.push_back(stall.start_s); }});
        for (const double start : starts)
            saved.insert(std::lround(start + to_seconds(report->metadata.start)));
    }
    EXPECT_THAT(saved, SizeIs(60));
}

TEST(FlightRecorder, SavesAStallThatNeverEnds) {
    Flight flight;
    for (double now = 2.25; now < 12; now += 0.25) flight.stall(2, now, 42, true);
    ASSERT_THAT(flight.captures, SizeIs(1));
    EXPECT_TRUE(flight.captures[0].snapshot.analyse()->stalls.at(0).unfinished);
}

TEST(FlightRecorder, SavesAStallOnceWhereverItsEndFalls) {
    for (double end = 3.05; end < 6; end += 0.1) {
        Flight flight({.after = second});
        for (double now = 2.1; now < end; now += 0.1) flight.stall(2, now, 42, true);
        flight.stall(2, end);
        flight.idle_until(10);
        flight.recorder.finish();
        const auto holds_its_end = [&](const Capture& capture) {
            return capture.snapshot.end > Flight::at(end);
        };
        EXPECT_EQ(std::ranges::count_if(flight.captures, holds_its_end), 1) << end;
    }
}

TEST(FlightRecorder, ItsOwnSlowSaveAsksForNoOther) {
    Flight flight;
    flight.stall(1, 4, own_pid);
    flight.idle_until(20);
    flight.recorder.finish();
    EXPECT_THAT(flight.captures, IsEmpty());
}

TEST(FlightRecorder, KeepsToItsMemoryAndSavesAStallBeforeForgettingIt) {
    Flight flight({.after = 30 * second, .history = {.bytes = 512 * kib}});
    flight.stall(1, 2);
    flight.busy_until(20);
    ASSERT_THAT(flight.captures, SizeIs(1));
    EXPECT_LE(flight.captures[0].snapshot.analyse()->metadata.start, Flight::at(1));
    const Snapshot rest = flight.recorder.finish();
    EXPECT_LE(rest.bytes(), 512 * kib);
    EXPECT_GT(rest.analyse()->events, 10'000U);
}

TEST(FlightRecorder, ASignalSavesOnceTheEventsBeforeItHaveCome) {
    Flight flight;
    flight.recorder.save_at(Flight::at(3));
    flight.idle_until(2.9);
    EXPECT_THAT(flight.captures, IsEmpty());
    flight.idle_until(9);
    ASSERT_THAT(flight.captures, SizeIs(1));
    EXPECT_EQ(flight.captures[0].trigger, "signal");
}

class WatchArchive : public testing::Test {
  protected:
    void SetUp() override { ASSERT_NE(mkdtemp(directory.data()), nullptr); }
    void TearDown() override { fs::remove_all(directory); }

    std::vector<bool> which_exist(const std::vector<std::string>& paths) {
        std::vector<bool> found;
        for (const std::string& path : paths) found.push_back(fs::exists(fs::symlink_status(path)));
        return found;
    }

    std::string directory = fs::temp_directory_path() / "wbtrace-test-XXXXXX";
    Snapshot snapshot = History(metadata, {}).snapshot("signal");
};

TEST_F(WatchArchive, RemovesOnlyItsOwnOldestTraces) {
    const Archive archive = *Archive::open(directory, {.traces = 2});
    const std::string first = *archive.save(snapshot, 1 * second);
    const std::string copy = first + ".keep";
    const std::string impostor = directory + "/wbtrace-watch-19700101T000000.000Z-1.wbt";
    const std::string link = directory + "/wbtrace-watch-19700101T000000.000Z-2.wbt";
    fs::copy(first, copy);
    std::ofstream(impostor) << "notes";
    fs::create_symlink(copy, link);
    const std::string next = *archive.save(snapshot, 2 * second);
    const std::string last = *archive.save(snapshot, 3 * second);
    EXPECT_THAT(which_exist({first, next, last, copy, impostor, link}),
                ElementsAre(false, true, true, true, true, true));
    EXPECT_FALSE(archive.save(snapshot, 3 * second)) << "it overwrites nothing";
}

TEST_F(WatchArchive, RoutineTracesNeverPushOutTheOneThatMatters) {
    const Archive archive = *Archive::open(directory, {.traces = 3});
    std::vector<std::string> paths{*archive.save(snapshot, 0)};
    for (Micros time = 1; time <= 4; ++time) paths.push_back(*archive.save(snapshot, time * second, true));
    EXPECT_THAT(which_exist(paths), ElementsAre(true, false, false, true, true));
}

TEST_F(WatchArchive, KeepsToItsSizeAndKeepsTheNewestAfterAClockStep) {
    const Archive archive = *Archive::open(directory, {.bytes = snapshot.bytes() * 3 / 2});
    const std::string before = *archive.save(snapshot, 9 * second);
    const std::string after = *archive.save(snapshot, 1 * second);
    EXPECT_THAT(which_exist({before, after}), ElementsAre(false, true));
}

TEST_F(WatchArchive, AStuckSaverBlocksNobodyAndCountsWhatItGivesUp) {
    std::promise<void> entered, released;
    std::vector<std::uint32_t> dropped;
    {
        Saver saver(*Archive::open(directory, {}), 2 * snapshot.bytes(), [&](const Saved& saved) {
            dropped.push_back(saved.dropped);
            if (dropped.size() > 1) return;
            entered.set_value();
            released.get_future().wait();
        });
        saver.submit({"signal", 0, {}, snapshot});
        entered.get_future().wait();
        for (Micros time = 1; time <= 10; ++time) saver.submit({"signal", time * second, {}, snapshot});
        released.set_value();
    }
    EXPECT_THAT(dropped, ElementsAre(0, 8, 0));
}

TEST(WatchMetrics, ListensOnLoopbackUnlessToldOtherwise) {
    for (const char* text : {"9757", ":9757", "localhost:9757", " 127.0.0.1:9757 "}) {
        EXPECT_EQ(parse_listen_address(text)->host, "127.0.0.1") << text;
        EXPECT_EQ(parse_listen_address(text)->port, 9757) << text;
    }
    EXPECT_EQ(parse_listen_address("[::1]:1")->host, "[::1]");
    EXPECT_EQ(parse_listen_address("0.0.0.0:1")->host, "0.0.0.0");
    for (const char* text : {"", "65536", "-1", "80,81", "443s", "::1", "db:80", "127.0.0.1"}) {
        EXPECT_FALSE(parse_listen_address(text)) << text;
    }
}

TEST(WatchMetrics, LabelsAreBoundedAndHoldNoProcessOrFile) {
    Metrics metrics(metadata);
    const auto lines_after = [&](int first, int last) {
        for (int number = first; number < last; ++number) {
            const std::string name = "secret" + std::to_string(number);
            const Origin origin{Cause::app_flush, Detail::fsync, share(Process{7, name}), "/" + name};
            metrics.count_event(Request{.bytes = 1, .origin = share(origin)});
            metrics.count_call(CallName::rename, millisecond);
        }
        return std::ranges::count(metrics.text(), '\n');
    };
    const auto lines = lines_after(0, 100);
    EXPECT_EQ(lines_after(100, 1000), lines);
    EXPECT_THAT(metrics.text(), Not(HasSubstr("secret")));
    EXPECT_THAT(metrics.text(), HasSubstr(R"({cause="app_flush",detail="fsync",disk="sda"} 1000)"));
}

}  // namespace
}  // namespace wbt::watch
