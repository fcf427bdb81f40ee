#include "analysis/import/import.h"

#include <fmt/core.h>
#include <gmock/gmock.h>

#include <random>

#include "analysis/import/alignment.h"

namespace wbt {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

constexpr Micros noon = 1741089600 * second;  // 2025-03-04 12:00:00 UTC

Logs parse(std::string_view text, const ImportOptions& options = {}) {
    auto logs = parse_log(text, "input", options);
    if (!logs) throw std::runtime_error(logs.error().message);
    return *logs;
}

std::vector<LoadSample> samples(std::string_view text, const ImportOptions& options = {}) {
    const Logs logs = parse(text, options);
    EXPECT_EQ(logs.runs.size(), 1);
    return logs.runs.at(0).samples;
}

template <class T>
std::string complaint(const Result<T>& result) {
    return result ? "no error" : result.error().message + "; " + result.error().remedy;
}

std::vector<double> rates(const std::vector<LoadSample>& all) {
    std::vector<double> tps;
    for (const auto& sample : all)
        tps.push_back(std::round(sample.transactions / to_seconds(sample.duration)));
    return tps;
}

std::vector<double> seconds_after_noon(const std::vector<Phase>& phases) {
    std::vector<double> times;
    for (const Phase& phase : phases) times.push_back(to_seconds(phase.time - noon));
    return times;
}

std::string progress(double time, double tps) {
    return fmt::format("progress: {:.1f} s, {:.1f} tps, lat 2.000 ms stddev 1.000\n", time, tps);
}

TEST(Progress, ReadsEveryField) {
    const auto all = samples(
        "progress: 1741089601.118 s, 391.0 tps, lat 21.502 ms stddev 18.330, 1 failed, lag 6.114 ms, "
        "42 skipped, 7 retried, 9 retries\n");
    EXPECT_EQ(all.at(0).time, noon + 1118 * millisecond);
    EXPECT_EQ(all[0].transactions, 391);
    EXPECT_EQ(all[0].latency.mean, 21.502);
    EXPECT_EQ(all[0].latency.stddev, 18.330);
    EXPECT_EQ(all[0].failed, 1);
    EXPECT_EQ(all[0].lag_ms, 6.114);
    EXPECT_EQ(all[0].skipped, 42);
}

TEST(Progress, AnEmptySecondHasNoLatency) {
    for (const char* word : {"-nan", "nan", "NaN", "inf", "Infinity", "0.000"}) {
        const auto all =
            samples(fmt::format("progress: 15.0 s, 0.0 tps, lat {0} ms stddev {0}, 3 failed", word));
        EXPECT_EQ(all.at(0).transactions, 0) << word;
        EXPECT_FALSE(all[0].latency.mean) << word;
        EXPECT_EQ(all[0].failed, 3) << word;
    }
}

TEST(Progress, AMissedReportCoversItsGapAndAnExcerptDoesNot) {
    const auto all = samples(progress(5, 1) + progress(10, 1) + progress(25, 1) + progress(30, 1) +
                             "[...]\n" + progress(200, 1));
    std::vector<double> durations;
    for (const auto& sample : all) durations.push_back(to_seconds(sample.duration));
    EXPECT_THAT(durations, ElementsAre(5, 5, 15, 5, 5));
}

TEST(Progress, SurvivesMail) {
    const auto all = samples(
        "\xef\xbb\xbfOn Tuesday you wrote:\r\n> > progress: 1.0 s, 10.0 tps, lat 4.828 ms stddev\r\n> > "
        "6.201\r\n"
        ">\r\nWhat happened here?\r\n>\xc2\xa0progress:\xc2\xa0"
        "2.0 s, 20.0 tps, lat\r\n> 89.5 ms stddev 3.0, 0\r\n> failed\r\n\tprogress: 3.0 s, 30.0 tps, lat 1.0 "
        "ms stddev 1.0\r\n"
        "Again:\r\nprogress: 2.0 s, 20.0 tps, lat 89.5 ms stddev 3.0, 0 failed\r\n");
    EXPECT_THAT(rates(all), ElementsAre(10, 20, 30));
    EXPECT_EQ(all.at(0).latency.stddev, 6.201);
    EXPECT_EQ(all.at(1).latency.mean, 89.5);
}

TEST(Progress, AddsUpWorkerProcesses) {
    const auto all = samples(
        "progress 0: 5.0 s, 100.0 tps, lat 1.000 ms stddev 0.000\n"
        "progress 1: 5.1 s, 300.0 tps, lat 5.000 ms stddev 0.000\n");
    EXPECT_THAT(rates(all), ElementsAre(400));
    EXPECT_EQ(all.at(0).latency.mean, 4);
}

TEST(Progress, ADamagedLineIsReported) {
    EXPECT_THAT(parse(progress(1, 5) + "progress: 2,0 s, 5,0 tps\n" + progress(3, 5)).warnings,
                ElementsAre(HasSubstr("damaged lines left out: 1")));
}

TEST(Progress, ConnectingIsNoStall) {
    const std::string rest = progress(3, 100) + progress(4, 100) + progress(5, 100);
    EXPECT_THAT(rates(samples(progress(2.3, 0) + rest)), ElementsAre(100, 100, 100));
    EXPECT_THAT(rates(samples(progress(2, 0) + rest + "initial connection time = 1980.5 ms\n")),
                ElementsAre(100, 100, 100));
    EXPECT_THAT(rates(samples(progress(1, 20) + progress(2, 100) + "initial connection time = 800 ms\n")),
                ElementsAre(100, 100));
    EXPECT_THAT(rates(samples(progress(2, 0) + rest)), ElementsAre(0, 100, 100, 100));
}

TEST(Progress, OnlyALagThatGrowsThroughoutIsOverload) {
    const auto is_overloaded = [](std::initializer_list<double> lags) {
        std::string text;
        int time = 0;
        for (const double lag : lags)
            text += fmt::format("progress: {}.0 s, 9.0 tps, lat {:.1f} ms stddev 1.0, lag {:.1f} ms\n",
                                ++time, lag + 2, lag);
        return samples(text).at(0).is_overloaded;
    };
    EXPECT_TRUE(is_overloaded({200, 600, 1000, 1400, 1800, 2200}));
    EXPECT_FALSE(is_overloaded({1, 2, 3, 4, 900, 1800}));
    EXPECT_FALSE(is_overloaded({1, 700, 1400, 800, 100, 1}));
}

TEST(Summary, ReadsOldAndNewWording) {
    const Logs logs = parse(
        "scaling factor: 300\nnumber of clients: 48\nduration: 1000 s\nlatency average: 5.119 ms\n"
        "tps = 10.5 (including connections establishing)\ntps = 11.5 (excluding connections establishing)\n"
        "pgbench (16.4)\nscaling factor: 10\nquery mode: simple\nnumber of transactions actually processed: "
        "90/100\n"
        "number of transactions above the 50.0 ms latency limit: 12/90 (13.333%)\n"
        "latency average = 2.5 ms (including failures)\nlatency stddev = 1.5 ms\n"
        "tps = 812.25 (without initial connection time)\nSQL script 1: a.sql\n - latency average = 9.9 ms\n");
    ASSERT_EQ(logs.runs.size(), 2);
    const LoadSummary& old = *logs.runs[0].summary;
    EXPECT_EQ(old.tps, 11.5);
    EXPECT_EQ(old.latency.mean, 5.119);
    EXPECT_EQ(old.duration_s, 1000);
    const LoadSummary& recent = *logs.runs[1].summary;
    EXPECT_EQ(recent.tps, 812.25);
    EXPECT_EQ(recent.latency.mean, 2.5);
    EXPECT_EQ(recent.transactions, 90);
    EXPECT_EQ(recent.late, 12);
    EXPECT_EQ(recent.settings.at("query mode"), "simple");
}

TEST(Sysbench, ReadsEachStyle) {
    const std::pair<const char*, double> cases[] = {
        {"[ 1s ] thds: 8 tps: 410.00 qps: 8204.00 (r/w/o: 1/1/1) lat (ms,95%): 31.37 err/s: 0.00 reconn/s: "
         "0.00",
         410},
        {"[ 1s ] thds: 4 eps: 951.00 lat (ms,95%): 31.37", 951},
        {"[ 1s ] reads: 0.00 MiB/s writes: 1.00 MiB/s fsyncs: 100.00/s latency (ms,95%): 31.37", 164},
        {"Block size 4KiB\n[ 1s ] reads: 1.00 MiB/s writes: 0.00 MiB/s fsyncs: 0.00/s latency (ms,95%): "
         "31.37",
         256},
        {"[  1s] threads: 8, tps: 410.00, reads: 5.8, writes: 1.8, response time: 31.37ms (95%), errors: "
         "0.00",
         410},
        {"> [ 1s ] thds: 8 tps: 410.00 qps: 8204.00 (r/w/o:\n> 1/1/1) lat (ms,95%): 31.37 err/s 0.00", 410},
    };
    for (const auto& [text, tps] : cases) {
        const auto all = samples(text);
        EXPECT_THAT(rates(all), ElementsAre(tps)) << text;
        EXPECT_EQ(all.at(0).latency.p95, 31.37) << text;
    }
    EXPECT_FALSE(samples("[ 1s ] thds: 4 eps: 0.00 lat (ms,95%): 0.00").at(0).latency.p95);
}

// Back-to-back transactions of one client.
std::string transactions(Micros start, Micros end, Micros latency, const char* extra = "") {
    std::string text;
    for (Micros time = start + latency; time <= end; time += latency) {
        text += fmt::format("0 1 {} 0 {} {}{}\n", latency, (time - 1) / second, (time - 1) % second, extra);
    }
    return text;
}

TEST(Transactions, AStallLeavesEmptySecondsAndPartialSecondsAreNoDip) {
    const auto at = [](double seconds) { return noon + std::llround(seconds * second); };
    const auto all =
        samples(transactions(at(0.95), at(3), 10'000) + transactions(at(3), at(5.01), 2'010'000) +
                transactions(at(5.01), at(7.03), 10'000));
    EXPECT_THAT(rates(all), ElementsAre(100, 100, 0, 0, 100, 100));
    EXPECT_EQ(all.at(4).histogram.max_ms, 2010);
}

TEST(Transactions, ThreadsAddUpInAnyOrder) {
    const auto all =
        samples(transactions(noon, noon + 2 * second, 10'000) + transactions(noon, noon + 2 * second, 5'000));
    EXPECT_THAT(rates(all), ElementsAre(300, 300));
    Histogram expected;
    for (int count = 0; count < 300; ++count) expected.add(count < 100 ? 10'000'000 : 5'000'000);
    EXPECT_EQ(all.at(0).histogram, expected);
}

TEST(Transactions, AnIdleSecondOfASlowLoadIsNoStall) {
    for (const auto& sample :
         samples("0 1 900 0 1741089600 5000\n0 2 900 0 1741089603 5000\n0 3 900 0 1741089607 600000\n")) {
        EXPECT_GT(sample.transactions, 0);
    }
}

TEST(Transactions, WordsAreCountedApart) {
    const auto all = samples(
        "3 1 9412 0 1741089600 7731 0 0\n3 2 skipped 0 1741089600 9000 0 0\n3 3 deadlock 0 1741089600 9900 0 "
        "4\n");
    EXPECT_EQ(all.at(0).transactions, 1);
    EXPECT_EQ(all[0].skipped, 1);
    EXPECT_EQ(all[0].failed, 1);
}

TEST(Transactions, TheSeventhColumnNeedsItsFlag) {
    const std::string text = transactions(noon, noon + second, 10'000, " 2500");
    EXPECT_THAT(parse(text).warnings, ElementsAre(HasSubstr("--seventh-column")));
    EXPECT_EQ(samples(text, {.seventh_column = "lag"}).at(0).lag_ms, 2.5);
    EXPECT_FALSE(samples(text, {.seventh_column = "retries"}).at(0).lag_ms);
}

TEST(Aggregates, AreToldFromTransactionsAndEndAfterTheirStart) {
    const Logs logs = parse("1741089600 2 4000 10000000 1000 3000\n1741089605 0 0 0 0 0\n");
    EXPECT_EQ(logs.runs.at(0).kind, LoadKind::pgbench_aggregates);
    const LoadSample& first = logs.runs[0].samples.at(0);
    EXPECT_EQ(first.time, noon + 5 * second);
    EXPECT_EQ(first.latency.mean, 2);
    EXPECT_EQ(first.latency.stddev, 1);
    EXPECT_FALSE(logs.runs[0].samples.at(1).latency.mean);
}

TEST(Aggregates, OldCountsIncludeSkipped) {
    EXPECT_EQ(samples("1741089600 442 8400000 2.1e11 4300 49000 1 1 1 1 42").at(0).transactions, 400);
    EXPECT_EQ(samples("1741089600 400 8400000 2.1e11 4300 49000 1 1 1 1 42 0 0 0 0").at(0).transactions, 400);
}

TEST(Aggregates, Version19CountsOtherFailures) {
    EXPECT_EQ(samples("1741089600 400 8400000 2.1e11 4300 49000 0 0 0 0 0 0 0 1 2 4").at(0).failed, 7);
    EXPECT_EQ(samples("3 1 9412 0 1741089600 7731\n3 2 other 0 1741089600 9000\n").at(0).failed, 1);
}

TEST(Aggregates, APartlyCoveredFirstSecondIsNoDip) {
    EXPECT_THAT(
        rates(samples(
            "1741089600 10 100000 1000000000 10000 10000\n1741089601 100 1000000 10000000000 10000 10000\n"
            "1741089602 100 1000000 10000000000 10000 10000\n")),
        ElementsAre(100, 100, 100));
}

TEST(Fio, ThePriorityColumnProvesNanoseconds) {
    for (const char* row :
         {"1204, 8000000, 1, 8192, 0", "1204, 8000000, 1, 8192, 0x4004",
          "1741089600118, 8000000, 1, 8192, 1741089600, 0", "1204, 8000000, 1, 8192, 4096, 0, 11956"}) {
        EXPECT_EQ(samples(row).at(0).histogram.max_ms, 8) << row;
    }
    for (const char* row : {"1204, 8000, 1, 8192", "1200, 8000, 1, 8192, 0\n1204, 8000, 1, 8192, 8192"}) {
        EXPECT_THAT(complaint(parse_log(row, "input")), HasSubstr("--fio-unit"));
        EXPECT_EQ(samples(row, {.fio_unit = "us"}).at(0).histogram.max_ms, 8) << row;
    }
    EXPECT_THAT(complaint(parse_log("1204, 8000, 1, 8192, 0", "job_bw.1.log")), HasSubstr("bandwidth"));
}

TEST(Fio, AMissingWindowIsAStall) {
    const auto all = samples(
        "1000, 1000000, 2000000, 1, 0, 0\n2001, 1000000, 2000000, 1, 0, 0\n3000, 1000000, 2000000, 1, 0, 0\n"
        "5002, 9000000, 900000000, 1, 0, 0\n");
    EXPECT_THAT(rates(all), ElementsAre(1, 1, 1, 0, 1));
    EXPECT_EQ(all.at(4).latency.max, 900);
    EXPECT_EQ(all[4].time, 5 * second);
}

TEST(Fio, ASummaryGivesItsSyncsAndAddsUpAGroup) {
    const auto job = [](int group, int p99) {
        return fmt::format(
            "j: (groupid={}, jobs=1): err= 0: pid=1\n  write: IOPS=1.5k, BW=1MiB/s (1MB/s)(2MiB/2000msec)\n"
            "    clat (usec): min=1, max=9, avg=2.00, stdev=1.00\n    clat percentiles (usec):\n     | "
            "99.00th=[    8]\n"
            "    sync (usec): min=500, max=12.5k, avg=600.00, stdev=0.00\n    sync percentiles (msec):\n"
            "     | 50.00th=[    1], 99.00th=[ {}],\n",
            group, p99);
    };
    const Logs logs = parse(job(0, 4) + job(0, 7) + job(1, 5));
    ASSERT_EQ(logs.runs.size(), 2);
    const LoadSummary& first = *logs.runs[0].summary;
    EXPECT_TRUE(first.times_syncs);
    EXPECT_EQ(first.tps, 3000);
    EXPECT_EQ(first.transactions, 6000);
    EXPECT_EQ(first.latency.p99, 7);
    EXPECT_EQ(first.latency.max, 12.5);
    EXPECT_DOUBLE_EQ(*first.latency.mean, 0.6);
    EXPECT_THAT(logs.warnings, ElementsAre(HasSubstr("the worst of theirs")));
    EXPECT_EQ(parse("sync percentiles (usec):\n | 99.00th=[ 2500]").runs.at(0).summary->latency.p99, 2.5);
}

TEST(SyncTable, IsReadWithoutItsWords) {
    const std::string table =
        "  open_datasync   n/a*\n  fdatasync     400,500 оп/с   2497 мкс/оп\n  fsync  300,000 оп/с  3333 "
        "мкс/оп\n"
        "  fdatasync     200,000 оп/с   5000 мкс/оп\n  запись с open_sync  4 *  4 КБ   90,000 оп/с  11111 "
        "мкс/оп\n"
        "  write, close, fsync   310,000 оп/с  3226 мкс/оп\n  запись   9000,000 оп/с  111 мкс/оп\n";
    const Logs logs = parse(table + table);
    ASSERT_EQ(logs.sync_tables.size(), 2);
    const std::map<std::string, double> expected{
        {"fdatasync 1x8kB buffered", 400.5},       {"fsync 1x8kB buffered", 300},
        {"fdatasync 2x8kB buffered", 200},         {"open_sync 4x4kB direct", 90},
        {"write_close_fsync 1x8kB buffered", 310}, {"write 1x8kB buffered", 9000}};
    for (const SyncTable& each : logs.sync_tables) EXPECT_EQ(each.per_s, expected);
}

const std::string complete =
    "checkpoint complete: wrote 128 buffers (25.0%), wrote 3 SLRU buffers; 0 WAL file(s) added, 0 removed, 6 "
    "recycled; "
    "write=20.000 s, sync=3.000 s, total=30.000 s; sync files=20, longest=2.480 s, average=0.156 s";

TEST(ServerLog, EveryDestinationGivesTheSamePhases) {
    const char* layouts[] = {
        "2025-03-04 12:00:{0}.000 UTC [4210] LOG:  {1}",
        "2025-03-04 13:00:{0} CET [4210-8] LOG:  00000: {1}",
        "2025-03-04 15:00:{0} +03 [4210]: [8-1] user=,db= LOG:  {1}",
        "2025-03-04 17:30:{0} +0530:10.0.0.1(5):@:[4210]:LOG:  {1}",
        "2025-03-04 15:00:{0} +03:30.1.1.1(5):@:[4210]:LOG:  {1}",
        "< 2025-03-04 07:00:{0}.000 EST > LOG:  {1}",
        "[4210] 17410896{0}.000 checkpointer LOG:  {1}",
        "Mar  4 13:00:{0} db postgres[4210]: [8-1] 2025-03-04 12:00:{0}.000 UTC [4210] LOG:  {1}",
        "2025-03-04T14:00:{0}.000000+02:00 db postgres[4210]: [8-1] LOG:  {1}",
        R"(2025-03-04 12:00:{0}.000 UTC,,,4210,,67c.1072,8,,2025-03-04 09:00:00 UTC,,0,LOG,00000,"{1}",,,,,,,,,"")",
        "2025-03-04 12:00:{0}.000 UTC;;;4210;;67c.1072;8;;2025-03-04 09:00:00 UTC;;0;LOG;0;\"{1}\";;;",
        "2025-03-04 12:00:{0}.000 UTC [4210] \x1b[01;31m\x1b[KLOG\x1b[m\x1b[K:  {1}",
        R"({{"timestamp":"2025-03-04 12:00:{0}.000 UTC","pid":4210,"error_severity":"LOG","message":"{1}"}})",
    };
    for (const char* layout : layouts) {
        const Logs logs = parse(fmt::format(fmt::runtime(layout), "00", "checkpoint starting: wal") + "\n" +
                                fmt::format(fmt::runtime(layout), "30", complete));
        ASSERT_THAT(seconds_after_noon(logs.phases), ElementsAre(0, 20, 23, 30)) << layout;
        EXPECT_EQ(logs.phase_clock, LogClock::unix_epoch) << layout;
        EXPECT_EQ(logs.phases[0].reason, "wal") << layout;
        EXPECT_EQ(logs.phases[3].bytes, mib) << layout;
    }
}

TEST(ServerLog, AFoldedCompletionAloneIsAWholeRestartpoint) {
    const Logs logs = parse(
        "> 2025-03-04 12:00:30.000 UTC [1] LOG:  restartpoint\n> complete: wrote 4 buffers (25.0%);\n"
        "> write=20.000 s, sync=3.000\n> s, total=30.000 s\n");
    EXPECT_THAT(seconds_after_noon(logs.phases), ElementsAre(0, 20, 23, 30));
}

TEST(ServerLog, LoggedSqlIsNoCheckpoint) {
    const std::string fake = "2025-03-04 12:00:00 UTC [1] LOG:  checkpoint starting: time";
    for (const std::string& text :
         {"2025-03-04 12:00:00 UTC [2] LOG:  statement: select '" + fake + "'",
          "2025-03-04 12:00:00 UTC [2] STATEMENT:  select '\n\t\n\t" + fake + "\n\t" + fake,
          "Mar  4 12:00:00 db postgres[2]: [8-2] #011" + fake,
          "2025-03-04 12:00:00.000 UTC,,,2,,6.1,8,,2025-03-04 09:00:00 UTC,,0,LOG,00000,\"statement: \n" +
              fake + "\n\",,"}) {
        EXPECT_THAT(complaint(parse_log(text, "input")), HasSubstr("no checkpoint lines")) << text;
    }
}

TEST(ServerLog, SaysWhatIsMissing) {
    EXPECT_THAT(complaint(parse_log("LOG:  checkpoint starting: time", "input")),
                HasSubstr("log_line_prefix"));
    EXPECT_THAT(complaint(parse_log("BZh91AY", "input")), HasSubstr("compressed"));
    EXPECT_THAT(complaint(parse_log("hello", "input")), HasSubstr("holds no lines"));
}

Result<LogTimeline> place(const std::string& text, const LogOptions& options = {},
                          const Metadata* trace = nullptr) {
    return place_logs(parse(text, options), options, trace);
}

const std::string dated_load = progress(1741089601, 5) + progress(1741089602, 5);

TEST(Timeline, KeepsOnlyTheCheckpointsThatTouchTheLoad) {
    const auto timeline =
        place(dated_load + "2025-03-01 12:00:10 UTC LOG:  " + complete +
              "\n2025-03-04 12:00:10 UTC LOG:  " + complete + "\n2025-03-04 12:05:00 UTC LOG:  " + complete);
    EXPECT_EQ(timeline->metadata.start, noon);
    EXPECT_THAT(timeline->warnings, ElementsAre(HasSubstr("7 s preparing or cleaning up")));
    EXPECT_THAT(seconds_after_noon(timeline->phases), ElementsAre(-20, 0, 3, 10));
}

TEST(Timeline, AnAmbiguousZoneNeedsItsFlag) {
    for (const char* prefix :
         {"2025-03-04 06:00:30 CST LOG:  ", "Mar  4 06:00:30 db postgres[1]: [8-1] LOG:  "}) {
        const std::string text = dated_load + prefix + complete;
        EXPECT_THAT(complaint(place(text)), HasSubstr("--log-timezone"));
        for (const char* zone : {"America/Chicago", "-06:00"}) {
            EXPECT_THAT(seconds_after_noon(place(text, {{.log_timezone = zone}})->phases),
                        ElementsAre(0, 20, 23, 30));
        }
        const auto wrong = place(text, {{.log_timezone = "Asia/Shanghai"}});
        EXPECT_FALSE(wrong->has_server_log);
        EXPECT_THAT(wrong->warnings, ElementsAre(HasSubstr("is not used")));
    }
}

TEST(Timeline, ALoadWithoutDatesNeedsItsStart) {
    const Metadata trace{.start = 50 * second, .start_unix = noon};
    EXPECT_THAT(complaint(place(progress(1, 5), {}, &trace)), HasSubstr("--load-start"));
    for (const char* start : {"+2s", "1741089602", "2025-03-04 13:00:02 CET", "2025-03-04T12:00:02Z"}) {
        EXPECT_EQ(place(progress(1, 5), {.load_start = start}, &trace)->load->samples.at(0).time, 53 * second)
            << start;
    }
    EXPECT_THAT(complaint(place(progress(1, 5), {.load_start = "2025-03-04 12:00:02"}, &trace)),
                HasSubstr("zone"));
}

TEST(Timeline, TwoRunsNeedAChoice) {
    const std::string text = progress(1, 5) + progress(2, 5) + progress(1, 7) + progress(2, 7);
    EXPECT_THAT(complaint(place(text)), HasSubstr("--run N"));
    EXPECT_THAT(rates(place(text, {.run = 2})->load->samples), ElementsAre(7, 7));
}

TEST(Import, DamagedTextStillGivesOrderedSamplesAndPhases) {
    const std::string clean =
        dated_load + transactions(noon, noon + 3 * second, 400'000) + "5, 9, 1, 0, 0\n9, 9, 1, 0, 0\n" +
        "1741089600 2 4000 10000000 1000 3000\n2025-03-04 12:00:10 UTC LOG:  " + complete;
    std::mt19937 random(1);
    for (int round = 0; round < 500; ++round) {
        std::string text = clean;
        for (int edit = 0; edit < 4; ++edit)
            text[random() % text.size()] = "0123456789 \n,.-x"[random() % 16];
        const auto logs = parse_log(text, "input");
        if (!logs) continue;
        EXPECT_TRUE(std::ranges::is_sorted(logs->phases, {}, &Phase::time)) << text;
        for (const LoadRun& run : logs->runs) {
            EXPECT_TRUE(std::ranges::is_sorted(run.samples, {}, &LoadSample::time)) << text;
            for (const LoadSample& sample : run.samples) ASSERT_GT(sample.duration, 0) << text;
        }
    }
}

}  // namespace
}  // namespace wbt
