#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <filesystem>
#include <fstream>

#include "tests/unit/attribution/scene.h"
#include "userspace/sys/files.h"
#include "userspace/watch/flight_recorder.h"
#include "userspace/watch/logbook.h"
#include "userspace/watch/pager.h"

namespace wbt::watch {
namespace {

using testing::ElementsAre;
using testing::EndsWith;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;
using testing::SizeIs;

class InScratch : public testing::Test {
  protected:
    void SetUp() override { ASSERT_NE(mkdtemp(scratch.data()), nullptr); }
    void TearDown() override { std::filesystem::remove_all(scratch); }

    std::string scratch = std::filesystem::temp_directory_path() / "wbtrace-test-XXXXXX";
};

// Plays a scene to a flight recorder, and saves what that asks for.
class OnCall : public Scene, public InScratch {
  protected:
    OnCall() {
        metadata.command = "watch";
        metadata.finds_earlier_waits = metadata.times_async_io = true;
        metadata.file_systems = {{.path = "/", .mount_point = "/", .disks = 1}};
    }

    void commits(double from, double to, double period = 20) {
        for (double time = from; time + 2 <= to; time += period) {
            request(time, time + 2, own, 8 * kib);
            stall(time, time + 2);
        }
    }

    void waits(const SiteRef& site, double from, double to) {
        const std::vector<PublicText> frames{"folio_wait_writeback", "__filemap_fdatawait_range"};
        for (double now = from + 100; now < to; now += 100) sleep(from, now, site, frames).unfinished = true;
        sleep(from, to, site, frames);
    }

    // Each commit waits 60 ms behind `origin`'s writes.
    void slowed(double from, double to, const OriginRef& origin) {
        for (double time = from; time + 60 <= to; time += 100) {
            burst(time, 6, origin);
            waits(commit, time, time + 60);
        }
    }

    void bulk_fsync(double from, double to) {
        burst(from, static_cast<int>((to - from) / 10), bulk);
        waits(flushing, from, to);
    }

    std::vector<Saved> play(int seconds, const FlightOptions& options = {}) {
        std::vector<Event> all = events;
        for (int tenth = 0; tenth <= 10 * seconds; ++tenth) all.emplace_back(Tick{at(100.0 * tenth)});
        std::ranges::stable_sort(all, {}, time_of);
        metrics.emplace(metadata);
        std::vector<Saved> saved;
        {
            Saver saver(*Archive::open(scratch, {}), gib, [&](const Saved& one) { saved.push_back(one); });
            const auto submit = [&](Capture capture) {
                capture.unix_time = ++saves * second;
                saver.submit(std::move(capture));
            };
            FlightRecorder recorder(metadata, options, submit, &*metrics);
            for (const Event& event : all) recorder.add(event);
            left = recorder.finish();
        }
        return saved;
    }

    double held_up_s() const {
        const std::string series = R"(wbtrace_held_up_seconds_total{mount="/",own="false",role="none"} )";
        const std::string text = metrics->text();
        return std::stod(text.substr(text.find(series) + series.size()));
    }

    const SiteRef flushing = share(Site{culprit, 20, CallName::fsync, "/big", 1, true});
    std::optional<Metrics> metrics;
    Snapshot left;
    Micros saves = 0;
};

TEST_F(OnCall, ARunOfShortWaitsSavesATrace) {
    commits(0, 10'000), slowed(10'000, 13'000, bulk), commits(13'000, 30'000);
    const std::vector<Saved> saved = play(30);
    ASSERT_THAT(saved, SizeIs(1));
    EXPECT_EQ(saved[0].trigger, "incident");
    EXPECT_THAT(*saved[0].path, Not(EndsWith("-own.wbt")));
    EXPECT_THAT(saved[0].caption, HasSubstr("victim[10] was held up for 1.7"));
    ASSERT_THAT(saved[0].incidents, SizeIs(1));
    const Json facts = entry_json(saved[0].incidents[0]);
    EXPECT_EQ(facts["cause"], "app_flush");
    EXPECT_EQ(facts["culprit"], "culprit");
    EXPECT_EQ(facts["culprits"][0]["pid"], 20);
    EXPECT_EQ(facts["mount"], "/");
    EXPECT_EQ(facts["ongoing"], false);
    EXPECT_EQ(facts["trace"], *saved[0].path);
    EXPECT_NEAR(held_up_s(), 1.8, 0.1);
}

TEST_F(OnCall, AHoldUpBelowTheThresholdIsCountedButNotSaved) {
    commits(0, 10'000), slowed(10'000, 13'000, bulk), commits(13'000, 30'000);
    EXPECT_THAT(play(30, {.threshold = 2 * second}), IsEmpty());
    EXPECT_NEAR(held_up_s(), 1.8, 0.1);
}

TEST_F(OnCall, HoldUpsFarApartDoNotAddUp) {
    for (double from = 0; from < 60'000; from += 10'000)
        commits(from, from + 9000), slowed(from + 9000, from + 9500, bulk);
    EXPECT_THAT(play(60), IsEmpty());
}

TEST_F(OnCall, ACommitterThatWaitsAllTheTimeIsHealthy) {
    commits(0, 20'000, 2.05);
    EXPECT_THAT(play(20), IsEmpty());
    EXPECT_EQ(held_up_s(), 0);
}

TEST_F(OnCall, ALastingSlowdownIsOneIncidentInTwoTraces) {
    commits(0, 10'000), slowed(10'000, 200'000, bulk);
    const std::vector<Saved> saved = play(200);
    ASSERT_THAT(saved, SizeIs(2));
    ASSERT_THAT(saved[0].incidents, SizeIs(1));
    EXPECT_TRUE(saved[0].incidents[0].ongoing);
    EXPECT_THAT(saved[1].incidents, IsEmpty());
    EXPECT_NEAR(held_up_s(), 114, 4);
}

TEST_F(OnCall, ANewCulpritInALastingSlowdownIsSavedAndTold) {
    commits(0, 10'000), slowed(10'000, 150'000, bulk);
    slowed(150'000, 170'000, flush_by(process(30, "backup"), "/copy"));
    const std::vector<Saved> saved = play(170);
    ASSERT_GE(saved.size(), 3U);
    EXPECT_THAT(saved[2].incidents, SizeIs(1));
}

TEST_F(OnCall, EachIncidentIsToldOnceThoughTracesOverlap) {
    for (double from = 0; from < 90'000; from += 15'000)
        commits(from, from + 13'000), slowed(from + 13'000, from + 15'000, bulk);
    std::vector<double> told;
    for (const Saved& saved : play(95)) {
        for (const Entry& entry : saved.incidents) told.push_back(to_seconds(entry.span.from - start));
    }
    EXPECT_THAT(told, ElementsAre(13, 28, 43, 58, 73, 88));
}

TEST_F(OnCall, AFlushThatHoldsUpNobodyElseIsRoutine) {
    commits(0, 10'000), bulk_fsync(10'000, 12'000), commits(12'100, 20'000);
    const std::vector<Saved> saved = play(20);
    ASSERT_THAT(saved, SizeIs(1));
    EXPECT_THAT(*saved[0].path, EndsWith("-own.wbt"));
    EXPECT_THAT(saved[0].incidents, IsEmpty());
}

TEST_F(OnCall, AFlushThatHoldsUpACommitIsNotRoutine) {
    commits(0, 10'000), bulk_fsync(10'000, 12'000), waits(commit, 11'700, 12'000), commits(12'100, 20'000);
    const std::vector<Saved> saved = play(20);
    ASSERT_THAT(saved, SizeIs(1));
    EXPECT_THAT(*saved[0].path, Not(EndsWith("-own.wbt")));
    EXPECT_THAT(saved[0].caption, HasSubstr("victim[10] was held up"));
    EXPECT_THAT(saved[0].incidents, IsEmpty()) << "300 ms is below the threshold";
}

TEST_F(OnCall, AWaitKeepsItsAgeBeyondTheHistory) {
    waits(commit, 1000, 30'000);
    play(31, {.history = {.age = 5 * second}});
    const Report report = *left.analyse();
    EXPECT_LT(report.duration_s, 7);
    ASSERT_THAT(report.stalls, SizeIs(1));
    EXPECT_NEAR(report.stalls[0].duration_ms, 29'000, 1);
}

TEST_F(OnCall, ASyncOfManySleepsAndPausesIsOneStallOfItsWholeAge) {
    for (double from = 1000; from < 30'000; from += from < 3000 ? 250 : 1000)
        stall(from, from + 200).continues = from > 1000;
    play(31, {.history = {.age = 5 * second}});
    const Report report = *left.analyse();
    ASSERT_THAT(report.stalls, SizeIs(1));
    EXPECT_NEAR(report.stalls[0].duration_ms, 28'200, 1);
}

TEST_F(OnCall, ACallDoesNotInheritTheAgeOfTheOneBefore) {
    waits(commit, 1000, 9950), stall(9980, 10'030);
    play(15, {.history = {.age = 5 * second}});
    const Report report = *left.analyse();
    ASSERT_EQ(report.metadata.start, at(10'000));
    ASSERT_THAT(report.stalls, SizeIs(1));
    EXPECT_NEAR(report.stalls[0].duration_ms, 50, 1);
}

TEST_F(OnCall, TheLatestTableNamesOutliveTheirChunks) {
    metadata.servers["postgres"].relations["base/5/1"] = "known_from_the_start";
    for (int file = 2; file <= 30'000; ++file) {
        events.emplace_back(RelationName{at(file / 10.0), "postgres", "base/5/" + std::to_string(file),
                                         "table" + std::to_string(file)});
    }
    play(20, {.history = {.age = 5 * second, .bytes = mib}});
    const auto relations = left.analyse()->metadata.servers.at("postgres").relations;
    EXPECT_EQ(relations.at("base/5/30000"), "table30000");
    EXPECT_EQ(relations.at("base/5/1"), "known_from_the_start");
    EXPECT_LT(relations.size(), 3000U);
}

Metadata mounted_at(const std::string& point, const std::string& disk) {
    return {.file_systems = {{.mount_point = point, .disks = 1}}, .disks = {{.name = disk}}};
}

TEST(RenewedMetrics, CountOnWhenTheDisksAreNumberedAnew) {
    const Request write{.bytes = 5, .origin = share(Origin{Cause::app_flush, Detail::fsync})};
    Metrics metrics(mounted_at("/a", "sda"));
    for (const char* disk : {"sda", "sdb", "sda"}) {
        metrics.begin(mounted_at("/a", disk));
        metrics.count_event(write);
        metrics.count_incident({"/a", "backend"}, false);
    }
    EXPECT_THAT(metrics.text(), HasSubstr(R"(disk="sda"} 10)"));
    EXPECT_THAT(metrics.text(), HasSubstr(R"(disk="sdb"} 5)"));
    EXPECT_THAT(metrics.text(), HasSubstr(R"(incidents_total{mount="/a",own="false",role="backend"} 3)"));
}

TEST(RenewedMetrics, StayFewWhileVolumesComeAndGo) {
    Metrics metrics(mounted_at("/", "sda"));
    for (int volume = 0; volume < 2000; ++volume)
        metrics.begin(mounted_at("/v\"\n\xff" + std::to_string(volume), "rbd" + std::to_string(volume)));
    const std::string text = metrics.text();
    EXPECT_LT(std::ranges::count(text, '\n'), 600);
    EXPECT_THAT(text, HasSubstr("rbd1999"));
    EXPECT_EQ(valid_utf8(text), text);
    EXPECT_THAT(text, Not(HasSubstr("\"\n")));
}

TEST(Victims, AreOnTheMountOfTheirDisksAndPath) {
    const Metadata node{.file_systems = {{.mount_point = "/", .disks = 1},
                                         {.mount_point = "/srv", .disks = 1},
                                         {.mount_point = "/wal", .disks = 2}}};
    const auto mount = [&](const char* path, std::uint32_t disks) {
        return victim_at(node, Site{process(1, "db"), 1, CallName::fsync, path, disks}).mount;
    };
    EXPECT_EQ(mount("/srv/table", 1), "/srv");
    EXPECT_EQ(mount("/srvx", 1), "/");
    EXPECT_EQ(mount("/in/a/container", 2), "/wal");
    EXPECT_EQ(mount("", 1), "");
}

class Timetables : public testing::Test {
  protected:
    void SetUp() override { setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3", 1), tzset(); }
    void TearDown() override { unsetenv("TZ"), tzset(); }

    // Minutes from Monday, 2025-03-24 00:00 CET. Summer time begins on that Sunday.
    static Micros date(double minutes) { return (1'742'770'800 + std::llround(60 * minutes)) * second; }

    static std::string words(const std::vector<double>& minutes) {
        std::vector<Micros> times;
        for (const double each : minutes) times.push_back(date(each));
        return recurrence_of(times).value_or(Recurrence()).words;
    }

    static constexpr double one_day = 1440;
};

TEST_F(Timetables, AreToldInTheWordsOfTheLocalClock) {
    EXPECT_EQ(words({120, one_day + 121, 2 * one_day + 120.2}), "every night at 02:00");
    EXPECT_EQ(words({120, 130, 150, one_day + 120, one_day + 140, 2 * one_day + 120}),
              "every night at 02:00");
    EXPECT_EQ(words({one_day - 1, 2 * one_day, 3 * one_day + 1}), "every night at 00:00");
    EXPECT_EQ(words({720, one_day + 720, 3 * one_day + 720}), "3 of 4 days at 12:00");
    EXPECT_EQ(words({17, 77, 137.5, 197}), "every hour at minute 17");
    EXPECT_EQ(words({0, 5, 10.1, 15, 20}), "about every 5 min");
    EXPECT_EQ(words({0, 360, 720, 1080, 1440, 1800}), "about every 6 hours");
}

TEST_F(Timetables, HoldAcrossSummerTime) {
    EXPECT_EQ(words({5 * one_day + 240, 6 * one_day + 180, 7 * one_day + 180}), "every night at 04:00");
    EXPECT_EQ(words({600, 7 * one_day + 540, 14 * one_day + 540}), "every Monday at 10:00");
}

TEST_F(Timetables, AreNotSeenInTooFewOrScatteredTimes) {
    EXPECT_EQ(words({}), "");
    EXPECT_EQ(words({120, one_day + 120}), "");
    EXPECT_EQ(words({120, 700, one_day + 300, 2 * one_day + 1000, 3 * one_day + 120}), "");
    EXPECT_EQ(words({120, 400, 800, one_day + 120, one_day + 650, 2 * one_day + 120, 2 * one_day + 900}), "");
}

TEST_F(Timetables, TheLogbookJoinsViewsOfOneIncidentAndSumsByCulprit) {
    const auto view = [](double minutes, Micros seconds, const char* culprit, bool ongoing = false) {
        return Entry{.dates = {date(minutes), date(minutes) + seconds * second},
                     .ongoing = ongoing,
                     .held_ms = 100.0 * static_cast<double>(seconds),
                     .cause = Cause::app_flush,
                     .culprit = culprit,
                     .share = 1,
                     .details = Json::object()};
    };
    const Logbook logbook = logbook_of(
        {view(one_day + 120, 9, "backup"), view(120, 7, "backup", true), view(120, 20, "backup"),
         view(120.25, 5, ""), view(600, 6, "evil\x1b[2J\n", true), view(2 * one_day + 120, 9, "backup")},
        6);
    ASSERT_THAT(logbook.entries, SizeIs(4));
    EXPECT_FALSE(logbook.entries[0].ongoing);
    EXPECT_EQ(logbook.entries[0].dates.length(), 20 * second);
    const std::string text = logbook_text(logbook);
    EXPECT_THAT(text,
                testing::ContainsRegex("3 +3.80? s +application flush by backup +every night at 02:00"));
    EXPECT_THAT(text, HasSubstr("2025-03-24 10:00:00 CET  over 6 s"));
    EXPECT_THAT(text, Not(HasSubstr("\x1b")));
    EXPECT_EQ(logbook_json(logbook)["culprits"][0]["recurrence"]["period_s"], 86'400);
}

class Paging : public InScratch {
  protected:
    std::vector<std::string> failures_of(const PagerOptions& options, const std::vector<std::string>& pages) {
        std::vector<std::string> failures;
        {
            Pager pager(options, [&](const std::string& why) { failures.push_back(why); });
            for (const std::string& page : pages) pager.submit(page);
        }
        return failures;
    }
};

TEST_F(Paging, GivesTheFactsAsInputOnly) {
    const std::string facts = "$(touch " + scratch + "/ran)'\"\n";
    EXPECT_THAT(failures_of({"cat >>" + scratch + "/pages"}, {facts, "more"}), IsEmpty());
    EXPECT_EQ(read_kernel_file(scratch + "/pages"), facts + "more");
    EXPECT_FALSE(std::filesystem::exists(scratch + "/ran"));
    EXPECT_THAT(failures_of({"exit 3"}, {std::string(mib, 'x')}), ElementsAre(HasSubstr("status 3")));
}

TEST_F(Paging, KillsAllOfACommandThatHangs) {
    // The lock is free only once the shell's child is gone.
    const std::string lock = scratch + "/lock";
    EXPECT_THAT(failures_of({"flock " + lock + " sleep 600; true", 300 * millisecond}, {""}),
                ElementsAre(HasSubstr("killed after")));
    EXPECT_THAT(failures_of({"flock " + lock + " true"}, {""}), IsEmpty());
}

TEST_F(Paging, AStuckCommandBlocksNobodyAndItsQueueIsBounded) {
    const std::string command = "cd " + scratch + "; until test -e go; do sleep 0.01; done; cat >>pages";
    std::size_t refused = 0;
    {
        Pager pager({command}, [&](const std::string&) { ++refused; });
        for (int page = 0; page < 100; ++page) pager.submit("x");
        std::ofstream(scratch + "/go").put('\n');
    }
    const std::size_t ran = read_kernel_file(scratch + "/pages")->size();
    EXPECT_EQ(ran + refused, 100U);
    EXPECT_LE(ran, Pager::most_waiting + 1);
}

TEST_F(Paging, AMistypedCommandIsRefusedWithoutBeingRun) {
    for (const char* line : {"", " ", "no-such-program -x", "/etc/passwd", "/tmp", "cat 'open", "cat |"})
        EXPECT_FALSE(check_command(line)) << line;
    for (const char* line : {"cat>/dev/null", "A=1 cat", "(cat)", "if true; then cat; fi", "/bin/sh x"})
        EXPECT_TRUE(check_command(line)) << line;
    EXPECT_TRUE(check_command("touch " + scratch + "/ran"));
    EXPECT_FALSE(std::filesystem::exists(scratch + "/ran"));
}

}  // namespace
}  // namespace wbt::watch
