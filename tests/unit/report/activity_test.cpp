#include "tests/unit/report/run.h"

namespace wbt {
namespace {

using testing::Contains;
using testing::HasSubstr;
using testing::Not;

// Runs of 20 s.
class Activity : public WholeRun {
  protected:
    const SiteRef writer = share(Site{culprit, 20, CallName::write, "/big", 1, true});
    const SiteRef flusher = share(Site{process(5, "kworker/u4:0"), 5, CallName::none, "", 1, false});
};

TEST_F(Activity, CountsTheVictimsPausesAndWhoeverIsHeldBack) {
    sleep(1000, 1100, writer, {"balance_dirty_pages"});
    sleep(2000, 2024, writer, {"balance_dirty_pages"}).run_queue = span(4);
    sleep(3000, 5000, flusher, {"wbt_wait"});
    auto figures = report().activity;
    EXPECT_DOUBLE_EQ(figures["pauses.per_s"], 0.1);
    EXPECT_DOUBLE_EQ(figures["pauses.mean"], 60);
    EXPECT_DOUBLE_EQ(figures["pauses.max"], 100);
    EXPECT_DOUBLE_EQ(figures["stalls.mean"], 62);
    EXPECT_DOUBLE_EQ(figures["block.wbt_wait"], 100);
    EXPECT_EQ(report({.victims = {.comms = {"victim"}}}).activity.at("pauses.per_s"), 0);
    EXPECT_DOUBLE_EQ(report({.from = 1500 * millisecond}).activity.at("pauses.max"), 20);
}

TEST_F(Activity, DescribesTheDisksRequests) {
    burst(1000, 4, writeback);
    flush(2000, 2001);
    auto figures = report().activity;
    EXPECT_DOUBLE_EQ(figures["disk.write_size"], 1024);
    EXPECT_DOUBLE_EQ(figures["disk.write_time"], 25);
    EXPECT_DOUBLE_EQ(figures["disk.written"], 0.2);
    EXPECT_DOUBLE_EQ(figures["disk.queue_depth"], 0.005);
    EXPECT_DOUBLE_EQ(figures["disk.flushes"], 0.05);
    EXPECT_FALSE(figures.contains("disk.read_size"));
}

TEST_F(Activity, WhatATraceDoesNotHoldIsAbsentAndNotZero) {
    events.emplace_back(DirtyMemory{at(100), 8 * mib});
    events.emplace_back(FlusherWork{at(900), span(500), writeback, mib, span(40)});
    EXPECT_FALSE(report().activity.contains("memory.peak_cached"));
    EXPECT_FALSE(report().activity.contains("cpu.flushers"));

    events.emplace_back(DirtyMemory{.time = at(200), .dirty = 2 * mib, .cached = 64 * mib});
    events.emplace_back(CpuUse{at(1000), 7 * second, 50 * second, 1000});
    events.emplace_back(CpuUse{at(11000), 12 * second, 70 * second, 31000});
    auto figures = report().activity;
    EXPECT_EQ(figures["memory.peak_dirty"], 8);
    EXPECT_EQ(figures["memory.peak_cached"], 64);
    EXPECT_DOUBLE_EQ(figures["cpu.flushers"], 2);
    EXPECT_DOUBLE_EQ(figures["cpu.kswapd"], 3);
    EXPECT_DOUBLE_EQ(figures["cpu.busy"], 25);
}

TEST_F(Activity, OtherJobsAreThoseThatMakeNoTransactions) {
    metadata.servers["load"].settings = {{"comm", "wbt-clients"}};
    sleep(1000, 1100, share(Site{process(7, "wbt-clients"), 7, CallName::fdatasync, "/wal-1", 1, true}),
          {"wbt_wait"});
    sleep(1000, 1300, share(Site{process(8, "wbt-checkpoint"), 8, CallName::fsync, "/data", 1, true}),
          {"wbt_wait"});
    sleep(1000, 1050, writer, {"balance_dirty_pages"});
    EXPECT_NEAR(report().waited_ms, 450, 1e-6);
    EXPECT_NEAR(report().other_jobs.waited_ms, 350, 1e-6);
}

TEST_F(Activity, TheSettingsAreThoseThatHeldForLongest) {
    metadata.dirty.ratio = 20;
    metadata.disks[0].scheduler = "none";
    const Settings first = tuning_of(metadata);
    Settings changed = first;
    changed["vm.dirty_ratio"] = "5";
    changed["disk.sda.scheduler"] = "bfq";
    events.emplace_back(Retuning{at(2000), changed});
    events.emplace_back(Retuning{at(19000), first});
    const Report whole = report();
    EXPECT_EQ(whole.metadata.dirty.ratio, 5);
    EXPECT_EQ(whole.metadata.disks[0].scheduler, "bfq");
    EXPECT_THAT(whole.warnings, Contains(HasSubstr("dirty_ratio, scheduler changed during the run")));

    const Report early = report({.to = second});
    EXPECT_EQ(early.metadata.dirty.ratio, 20);
    EXPECT_THAT(early.warnings, Not(Contains(HasSubstr("changed"))));
}

}  // namespace
}  // namespace wbt
