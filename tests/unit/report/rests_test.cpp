#include "tests/unit/report/run.h"

namespace wbt {
namespace {

using testing::Contains;
using testing::HasSubstr;

class Rested : public WholeRun {
  protected:
    // 100 commits a second for 10 s, of which it sees the first second and two samples of 50 ms.
    Rested() {
        commits(0, 1000);
        for (const double woken : {4950, 8950}) {
            events.emplace_back(Rest{at(woken), span(3950), span(50)});
            commits(woken, woken + 50);
        }
        events.emplace_back(Rest{at(10'000), second});
    }
};

TEST_F(Rested, ARateIsOverTheTimeAwakeAndUnknownWithoutAny) {
    const Report run = report({}, 10 * second);
    EXPECT_NEAR(run.rested_s, 8.9, 1e-6);
    EXPECT_THAT(run.warnings, Contains(HasSubstr("rested for 89%")));
    EXPECT_NEAR(run.intervals[0].syncs_per_s().value_or(0), 100, 1e-6);
    EXPECT_EQ(run.intervals[2].syncs_per_s(), std::nullopt);
    EXPECT_NEAR(run.intervals[4].syncs_per_s().value_or(0), 100, 1e-6);
    EXPECT_TRUE(run.incidents.empty());
}

TEST_F(Rested, ASampleStandsForTheRestBeforeIt) {
    double count = 0, waited_ms = 0;
    const auto sum = [&](const UntimedCalls& untimed) {
        count += untimed.count;
        for (const double ms : untimed.waited_ms) waited_ms += untimed.count * ms;
    };
    report({.on_untimed = sum}, 10 * second);
    // A call of 2 ms that ends in a sample lies wholly in it 48 times in 50.
    EXPECT_NEAR(count, 790 / 0.96, 1e-6);
    EXPECT_NEAR(waited_ms, 2 * count, 1e-3);
}

TEST_F(WholeRun, ACallThatBeganAtRestIsNotMultiplied) {
    events.emplace_back(Rest{at(4000), 4 * second, span(50)});
    stall(3995, 4015);
    int estimates = 0;
    EXPECT_EQ(report({.on_untimed = [&](const UntimedCalls&) { ++estimates; }}).stall_count, 1U);
    EXPECT_EQ(estimates, 0);
}

TEST_F(WholeRun, ACountedRequestStandsForManyAndKeepsTheDiskNoBusier) {
    request(100, 101, own, 512 * kib).counted = 128;
    request(102, 103, own, 0, 0, Operation::flush).counted = 64;
    const Report run = report();
    const DiskTotals& disk = run.disks[0];
    EXPECT_EQ(std::tuple(disk.writes, disk.written_bytes, disk.flushes, disk.busy_s),
              std::tuple(128U, 512 * kib, 64U, 0));
    EXPECT_EQ(run.intervals[0].flushes, 64U);
}

}  // namespace
}  // namespace wbt
