#include "tests/unit/report/run.h"

namespace wbt {
namespace {

using testing::HasSubstr;

// One stall, from 10.2 to 12.2 s, behind 200 MiB of writeback.
class Builder : public WholeRun {
  protected:
    Builder() {
        metadata.dirty.background_bytes = 0;
        warm_up();
        events.emplace_back(DirtyMemory{at(150), 2 * gib, 0, gib, 4 * gib});
        burst(10200, 200, share(Origin{Cause::kernel_writeback, Detail::periodic, culprit, "/big"}));
    }

    void add_load() {
        for (Micros end = second; end <= 20 * second; end += second) {
            const double mean = end == 13 * second ? 900 : 2;
            events.emplace_back(
                LoadSample{.time = start + end, .duration = second, .transactions = 99, .latency = {mean}});
        }
    }
};

TEST_F(Builder, ForgettingOldIntervalsKeepsTheVerdictAndTheAdvice) {
    stall(10200, 12200);
    const Report whole = report({}, 300 * second);
    const Report lean = report({.keep_intervals = false}, 300 * second);
    EXPECT_EQ(whole.intervals.size(), 300U);
    EXPECT_LE(lean.intervals.size(), 64U);
    EXPECT_EQ(lean.verdict, whole.verdict);
    // This advice rests on the busiest second, which is among the forgotten.
    EXPECT_THAT(lean.advice.at(1).action, HasSubstr("vm.dirty_background_bytes"));
    EXPECT_EQ(lean.advice.at(1).evidence, whole.advice.at(1).evidence);
}

TEST_F(Builder, ANeighboursStallDoesNotExplainTheServersPause) {
    add_load();
    stall(10200, 12200);
    EXPECT_TRUE(report().intervals.at(12).spike);
    sleep(12200, 12900, commit, {"folio_wait_writeback"});
    EXPECT_TRUE(report().intervals.at(12).culprit);
    metadata.servers["postgres"].data_directory = "/pg";
    EXPECT_FALSE(report().intervals.at(12).culprit);
    EXPECT_EQ(report().intervals.at(12).felt_stall_ms, 0);
}

TEST_F(Builder, WithoutALoadANeighboursStallKeepsItsCulprit) {
    metadata.servers["postgres"].data_directory = "/pg";
    stall(10200, 12200);
    const Interval spike = report().intervals.at(11);
    ASSERT_TRUE(spike.spike && spike.culprit);
    EXPECT_EQ(spike.culprit->origin->cause, Cause::kernel_writeback);
}

TEST_F(Builder, GroupsLikeStalls) {
    for (const double from : {10200, 10900, 11400}) stall(from, from + 400);
    sleep(10200, 12200, share(Site{culprit, 20, CallName::write, "/big", 1, true}), {"blk_mq_get_tag"});
    const std::vector<StallGroup> groups = report().stall_groups;
    ASSERT_EQ(groups.size(), 2U);
    EXPECT_EQ(std::tuple(groups[0].longest, groups[0].count, groups[1].longest, groups[1].count),
              std::tuple(0U, 1U, 1U, 3U));
}

TEST_F(Builder, ARoleSelectsItsProcesses) {
    const ProcessRef writer = share(Process{30, "postgres", "/", "background writer"});
    sleep(10200, 12200, share(Site{writer, 30, CallName::fsync, "/data", 1, true}), {"folio_wait_writeback"});
    EXPECT_EQ(report({.victims = {.comms = {"background writ"}}}).stall_count, 1U);
    EXPECT_EQ(report({.victims = {.comms = {"backend"}}}).stall_count, 0U);
}

}  // namespace
}  // namespace wbt
