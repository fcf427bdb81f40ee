#include "analysis/output/forecast.h"
#include "analysis/report/disk_meter.h"
#include "tests/unit/report/run.h"

namespace wbt {
namespace {

using testing::HasSubstr;

class Forecast : public WholeRun {
  protected:
    Forecast() { metadata.disks[0].write_cache = false; }
};

TEST_F(Forecast, TheHeadroomIsWhatTheDiskWasAskedForAgainstItsBest) {
    commits(0, 5200);
    held(5200, 2000, bulk);
    commits(7200, 10000);
    const Report whole = report({}, 10 * second);
    const Incident& incident = whole.incidents.at(0);
    ASSERT_TRUE(incident.headroom);
    EXPECT_NEAR(incident.headroom->bytes, 200 * mib, 2 * mib);
    EXPECT_NEAR(incident.headroom->busy_s, 2.2, 0.05);
    EXPECT_NEAR(whole.disks[0].most_bytes_per_s, 100 * mib, mib);
    EXPECT_THAT(headroom_words(whole, incident), HasSubstr("a faster disk would have helped"));
}

TEST_F(Forecast, WithoutItsOnlyCulpritACommitIsAsUsual) {
    commits(0, 5200);
    held(5200, 2000, bulk);
    commits(7200, 10000);
    const auto estimate = report({}, 10 * second).incidents.at(0).without_culprit;
    ASSERT_TRUE(estimate);
    EXPECT_LE(estimate->low_ms(), 2);
    EXPECT_LE(estimate->high_ms(), 52);
}

TEST_F(Forecast, WithoutTheFirstCulpritTheSecondIsLeft) {
    commits(0, 5200);
    held(5200, 2000, bulk);
    held(7200, 600, flush_by(process(30, "other"), "/other"));
    commits(7800, 10000);
    const auto estimate = report({}, 10 * second).incidents.at(0).without_culprit;
    ASSERT_TRUE(estimate);
    EXPECT_NEAR(estimate->likely_ms, 600, 20);
}

TEST_F(Forecast, WithoutOneOfManyCulpritsTheSumOfTheOthersIsLeft) {
    commits(0, 5200);
    for (int job = 0; job < 6; ++job)
        burst(5200 + 300 * job, job < 5 ? 30 : 40,
              flush_by(process(30 + job, "job"), "/" + std::to_string(job)));
    stall(5200, 7100);
    commits(7100, 10000);
    EXPECT_NEAR(report({}, 10 * second).incidents.at(0).without_culprit.value_or(Estimate()).likely_ms, 1500,
                20);
}

TEST_F(Forecast, ACallThatIsOnlySeenInTheStallDoesNotTellWhatIsUsual) {
    commits(0, 5600);
    held(5600, 700, bulk);
    commits(6300, 10000);
    const SiteRef seldom = share(Site{process(40, "writer"), 40, CallName::fsync, "/wal", 1, true});
    for (int now = 5700; now < 6300; now += 100)
        sleep(5600, now, seldom, {"folio_wait_writeback"}).unfinished = true;
    sleep(5600, 6300, seldom, {"folio_wait_writeback"});
    sleep(6400, 6402, seldom, {"folio_wait_writeback"});
    EXPECT_LT(report({}, 10 * second).incidents.at(0).without_culprit.value().likely_ms, 30);
}

TEST_F(Forecast, NobodyCanDoWithoutTheJournal) {
    commits(0, 5200);
    held(5200, 2000, share(Origin{Cause::journal, Detail::commit}));
    commits(7200, 10000);
    EXPECT_FALSE(report({}, 10 * second).incidents.at(0).without_culprit);
}

TEST(Estimate, HoldsItsLikelyValueInAFactorOfThreeOr50Ms) {
    for (int tenths = 1; tenths < 1'000'000; tenths += 1 + tenths / 7) {
        const Estimate estimate{tenths / 10.0};
        EXPECT_LE(estimate.low_ms(), estimate.likely_ms);
        EXPECT_GE(estimate.high_ms(), estimate.likely_ms);
        EXPECT_LE(estimate.high_ms(), std::max(3 * estimate.low_ms(), estimate.low_ms() + 50));
    }
}

Request done(Micros issued, Micros time, std::uint64_t bytes, Operation operation = Operation::write) {
    return {time, time - issued, 0, 0, operation, bytes};
}

TEST(DiskMeter, CountsTimeWithSeveralRequestsOnceWhateverTheirOrder) {
    DiskMeter meter(0, false);
    EXPECT_EQ(meter.add(done(100, 200, kib)), 100);
    EXPECT_EQ(meter.add(done(400, 500, kib)), 100);
    EXPECT_EQ(meter.add(done(150, 600, kib)), 300);
    EXPECT_EQ(meter.add(done(550, 600, kib)), 0);
}

TEST(DiskMeter, DoesNotTakeACachesSpeedForTheDisks) {
    DiskMeter meter(0, true);
    meter.add(done(0, second / 2, 1000 * mib));
    meter.add(done(second / 2, 10 * second, 0, Operation::flush));
    EXPECT_NEAR(meter.most_bytes_per_s(), 100 * mib, mib);
}

}  // namespace
}  // namespace wbt
