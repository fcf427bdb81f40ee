#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <set>

#include "userspace/syncbench/conclusions.h"
#include "userspace/syncbench/results.h"
#include "userspace/syncbench/tally.h"

namespace wbt::syncbench {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using Case = syncbench::Test;

const FileSystem ext4{.path = "/data", .type = "ext4", .options = "rw", .disks = 1};
const std::vector<Disk> cached_disk{{.name = "sda", .write_cache = true}};

// Each repeat has 100 operations.
Row row_at(const Case& test, const std::vector<double>& rates) {
    Row row{.test = test, .verdict = {Durability::flushed}};
    for (const double rate : rates) {
        Timing& timing = row.repeats.emplace_back(Timing{.seconds = 100 / rate});
        for (int op = 0; op < 100; ++op) timing.latency.add(static_cast<std::int64_t>(1e9 / rate));
    }
    return row;
}

template <class RateOf>
std::vector<Row> steady_rows(const Plan& plan, RateOf rate_of) {
    std::vector<Row> rows;
    for (const Case& test : plan.tests) {
        const double rate = rate_of(test);
        rows.push_back(row_at(test, {rate * 0.99, rate, rate * 1.01}));
    }
    return rows;
}

Durability judged(const DiskWork& work, const Case& test = {}, const FileSystem& system = ext4,
                  const std::vector<Disk>& disks = cached_disk) {
    Row row = row_at(test, {100});
    row.work = work;
    return judge(row, system, disks, "").durability;
}

TEST(SyncbenchPlan, MeasuresEachTestOnceUnderItsOwnId) {
    EXPECT_EQ(make_plan({})->tests.size(), 16U);
    const Plan plan = *make_plan({.groups = all_groups()});
    std::set<std::string> ids;
    for (const Case& test : plan.tests) ids.insert(test.id());
    EXPECT_EQ(ids.size(), plan.tests.size());
    EXPECT_TRUE(ids.contains("open_datasync 1x512kB direct"));
    EXPECT_TRUE(ids.contains("fsync 1x8kB buffered appended"));
}

TEST(SyncbenchVerdict, NeedsAFlushOrFuaWriteForEverySync) {
    EXPECT_EQ(judged({.flushes = 100, .own_barriers = 100}), Durability::flushed);
    EXPECT_EQ(judged({.fua_writes = 100, .own_barriers = 100}), Durability::flushed);
    EXPECT_EQ(judged({.flushes = 200}), Durability::flushed) << "the journal's, and nobody else synced";
    EXPECT_EQ(judged({.flushes = 99, .own_barriers = 99, .lost_events = 1}), Durability::flushed);
    EXPECT_EQ(judged({.flushes = 2}), Durability::not_flushed);
    EXPECT_EQ(judged({.flushes = 70, .own_barriers = 70}), Durability::unknown);
    EXPECT_EQ(judged({.flushes = 100, .own_barriers = 100}, {Method::open_sync, 2}), Durability::unknown);
    EXPECT_EQ(judged({.flushes = 25, .own_barriers = 25}, {.committers = 4}), Durability::flushed);
}

TEST(SyncbenchVerdict, TakesNoCreditForOtherProcessesFlushes) {
    EXPECT_EQ(judged({.other_barriers = 500, .other_syncs = 500}), Durability::unknown);
    EXPECT_EQ(judged({.flushes = 400, .other_syncs = 200}), Durability::unknown);
    EXPECT_EQ(judged({.flushes = 90, .own_barriers = 90, .other_barriers = 500, .other_syncs = 500}),
              Durability::flushed);
}

TEST(SyncbenchVerdict, NoCountOverridesWhatRulesAFlushOut) {
    const DiskWork plenty{.flushes = 900, .own_barriers = 900};
    EXPECT_EQ(judged(plenty, {Method::sync_file_range}), Durability::not_flushed);
    EXPECT_EQ(judged(plenty, {Method::write}), Durability::not_flushed);
    EXPECT_EQ(judged(plenty, {}, {.options = "rw,barrier=0"}), Durability::not_flushed);
    EXPECT_EQ(judged(plenty, {}, {.overlay_options = "rw,volatile"}), Durability::not_flushed);
    EXPECT_EQ(judged(plenty, {}, {.overlay_options = "rw,fsync=volatile"}), Durability::not_flushed);
    EXPECT_EQ(judged(plenty, {}, ext4, {{.write_cache = true}, {.write_cache = false}}), Durability::unknown);
    EXPECT_EQ(judged(plenty, {}, {.type = "nfs4"}, {}), Durability::unknown);
    EXPECT_EQ(judged({.flushes = 900, .own_barriers = 900, .lost_events = 10}), Durability::unknown);
}

TEST(SyncbenchTally, CountsWholeRequestsOfTheWindowsDisk) {
    const OriginRef ours = share(Origin{Cause::app_flush, Detail::fsync, share(Process{7})});
    const OriginRef theirs = share(Origin{Cause::app_flush, Detail::fsync, share(Process{8})});
    const OriginRef journal = share(Origin{Cause::journal, Detail::commit, share(Process{9})});
    Tally tally;
    tally.set_own_pid(7);
    tally.begin(0, 1, 100);
    tally.end(200);
    tally.begin(1, 1, 300);
    for (const Request& request : std::vector<Request>{
             {.time = 90, .operation = Operation::flush, .origin = ours},
             {.time = 110, .bytes = 4096, .origin = ours, .fua = true, .more = true},
             {.time = 110, .bytes = 4096, .origin = ours, .fua = true},
             {.time = 120, .operation = Operation::flush, .origin = ours, .unfinished = true},
             {.time = 130, .operation = Operation::flush, .origin = journal},
             {.time = 140, .operation = Operation::flush, .origin = theirs},
             {.time = 150, .disk = 1, .operation = Operation::flush, .origin = ours},
             {.time = 160, .operation = Operation::read, .bytes = 512, .origin = ours},
             {.time = 250, .operation = Operation::flush, .origin = ours},
         }) {
        tally.add(request);
    }
    tally.add(Commit{.time = 310, .disks = 1});
    tally.add(Loss{.time = 320, .duration = 50, .count = 1});

    const DiskWork first = tally.work_of(0);
    EXPECT_THAT((std::vector{first.flushes, first.fua_writes, first.bytes, first.own_barriers,
                             first.other_barriers, first.commits}),
                ElementsAre(1, 1, 8192, 1, 1, 0));
    EXPECT_EQ(first.lost_events, 0U);
    EXPECT_EQ(tally.work_of(1).commits, 1U);
    EXPECT_EQ(tally.work_of(1).lost_events, 1U);
}

TEST(SyncbenchAdvice, LeavesTheDefaultOnlyForARealGain) {
    const Plan plan = *make_plan({});
    const auto advice_at = [&](double open_datasync_rate) {
        const auto rate_of = [&](const Case& test) {
            if (test.method == Method::open_datasync) return test.direct ? 9000 : open_datasync_rate;
            return test.method == Method::fdatasync ? 100.0 : 50.0;
        };
        return *conclude(plan, steady_rows(plan, rate_of), cached_disk).recommendation;
    };
    EXPECT_EQ(advice_at(103).setting(), "wal_sync_method = fdatasync");
    EXPECT_THAT(advice_at(103).text, HasSubstr("no real difference between fdatasync and open_datasync"));
    EXPECT_EQ(advice_at(130).setting(), "wal_sync_method = open_datasync");
    EXPECT_THAT(advice_at(130).as_fast, IsEmpty());
}

TEST(SyncbenchAdvice, IgnoresNoiseAndMethodsThatDoNotFlush) {
    const Plan plan = *make_plan({});
    std::vector<Row> rows = steady_rows(plan, [](const Case&) { return 100; });
    ASSERT_EQ(rows[0].test.id(), "open_datasync 1x8kB buffered");
    rows[0] = row_at(rows[0].test, {90, 100, 400});
    const Recommendation noisy = *conclude(plan, rows, cached_disk).recommendation;
    EXPECT_EQ(noisy.method, Method::fdatasync);
    EXPECT_THAT(noisy.text, HasSubstr("vary too much"));

    rows[0] = row_at(rows[0].test, {900, 901, 902});
    rows[0].verdict = {Durability::not_flushed};
    EXPECT_EQ(conclude(plan, rows, cached_disk).recommendation->method, Method::fdatasync);

    for (Row& row : rows) row.verdict = {Durability::not_flushed};
    EXPECT_EQ(conclude(plan, rows, cached_disk).recommendation->setting(), "");
}

TEST(SyncbenchAdvice, FindsWhereTheSweepCrosses) {
    const Plan plan = *make_plan({.groups = {"sweep"}});
    const auto rate_of = [](const Case& test) {
        if (test.method == Method::fdatasync || !test.direct || test.write_bytes == 32 * kib) return 100;
        return test.write_bytes < 32 * kib ? 200 : 50;
    };
    const auto crossovers = conclude(plan, steady_rows(plan, rate_of), cached_disk).crossovers;
    EXPECT_EQ(crossovers.at(0).crosses_at, std::nullopt);
    EXPECT_EQ(crossovers.at(1).text,
              "Direct, open_datasync and fdatasync cross at 64kB: open_datasync is faster from 8kB to 16kB; "
              "no real difference at 32kB; fdatasync is faster from 64kB to 512kB.");
}

TEST(SyncbenchAdvice, WarnsOfADiskThatSyncsFasterThanItTurns) {
    const Plan plan = *make_plan({.groups = {"methods", "unsynced"}});
    const auto warnings_at = [&](double rate, bool rotational) {
        const auto rate_of = [&](const Case& test) { return test.method == Method::write ? 1e5 : rate; };
        return conclude(plan, steady_rows(plan, rate_of), {{.name = "sda", .rotational = rotational}})
            .warnings;
    };
    EXPECT_THAT(warnings_at(119, true), IsEmpty());
    EXPECT_THAT(warnings_at(5769, false), IsEmpty());
    EXPECT_THAT(warnings_at(5769, true), ElementsAre(HasSubstr("synced 5769 times a second")));
}

TEST(SyncbenchLatency, LeavesOutPercentilesWithTooFewSamples) {
    Histogram histogram;
    for (int op = 0; op < 99; ++op) histogram.add(1'000'000);
    EXPECT_TRUE(supported_latency(histogram).p50);
    EXPECT_FALSE(supported_latency(histogram).p99);
    histogram.add(1'000'000);
    EXPECT_TRUE(supported_latency(histogram).p99);
    EXPECT_FALSE(supported_latency(histogram).p999);
}

TEST(SyncbenchText, KeepsAHostilePathHarmless) {
    const Plan plan = *make_plan({});
    const Results results{.metadata = {.file_systems = {{.path = "/a\x1b[2J"}}},
                          .plan = plan,
                          .rows = {steady_rows(plan, [](const Case&) { return 100; })}};
    EXPECT_EQ(render_text(results, 100).find('\x1b'), std::string::npos);
}

}  // namespace
}  // namespace wbt::syncbench
