#include "analysis/report/spikes.h"

#include <gmock/gmock.h>

#include "analysis/report/intervals.h"

namespace wbt {
namespace {

const OriginRef routine = share(Origin{Cause::app_flush, Detail::fdatasync, share(Process{1, "postgres"})});
const OriginRef writeback = share(Origin{Cause::kernel_writeback, Detail::background});

// Ten seconds of 500 tps at 6 ms, with 1.5 s of routine waiting in each.
class Spikes : public testing::Test {
  protected:
    Spikes() {
        for (Micros end = second; end <= 10 * second; end += second) {
            open.push_back({{end - second, end}});
            open.back().facts.load = {.duration = second, .transactions = 500, .latency = {.mean = 6}};
            wait(open.size() - 1, routine, 1500, 0);
        }
    }

    void wait(std::size_t index, const OriginRef& origin, double ms, Micros stall_ms, bool felt = true) {
        Blame piece;
        piece.add(origin, ms * millisecond, {mib});
        open[index].add_wait(piece, stall_ms * millisecond, felt);
    }

    Interval judged(std::size_t index) {
        std::vector<Interval> intervals;
        for (const OpenInterval& each : open) intervals.push_back(Intervals(0, true).close(each));
        for (std::size_t at = 0; at <= index; ++at) judge_spike(intervals, at, 10 * millisecond);
        return intervals[index];
    }

    std::vector<OpenInterval> open;
};

TEST_F(Spikes, TheEndOfALongStallOutweighsRoutineCommits) {
    open[5].facts.load->latency.mean = 21;
    wait(5, writeback, 1000, 1500);
    const Interval spike = judged(5);
    ASSERT_TRUE(spike.culprit);
    EXPECT_EQ(spike.culprit->origin, writeback);
    EXPECT_EQ(spike.culprit->ms, 1000);
    EXPECT_EQ(spike.culprit->bytes, 0);
    EXPECT_GT(spike.culprit_share, 0.9);
    EXPECT_FALSE(judged(6).spike);
}

TEST_F(Spikes, ABacklogThatStillGrowsBehindShortStallsKeepsItsCulprit) {
    open[5].facts.load->latency = {.mean = 277, .max = 484};
    wait(5, writeback, 700, 135);
    open[6].facts.load->latency = {.mean = 247, .max = 653};
    EXPECT_FALSE(judged(6).culprit);
    wait(6, writeback, 400, 100);
    ASSERT_TRUE(judged(6).culprit);
    EXPECT_EQ(judged(6).culprit->origin, writeback);
}

TEST_F(Spikes, APauseInsideTheApplicationHasNoCulprit) {
    open[5].facts.load = {.duration = second};
    wait(5, writeback, 1000, 1000, false);
    EXPECT_TRUE(judged(5).spike);
    EXPECT_FALSE(judged(5).culprit);
}

TEST_F(Spikes, AfterTheLoadOnlyItsOwnStallsCount) {
    open[9].facts.load.reset();
    wait(9, writeback, 900, 900, false);
    EXPECT_FALSE(judged(9).spike);
    wait(9, writeback, 900, 900);
    EXPECT_TRUE(judged(9).spike);
}

}  // namespace
}  // namespace wbt
