// Whose work the disks were doing (rules 3 to 5), apart from anyone's wait.
#include <gtest/gtest.h>

#include <cmath>
#include <map>

#include "tests/unit/attribution/scene.h"

namespace wbt {
namespace {

class Served : public testing::Test, public Scene {
  protected:
    // By path, to a tenth of a millisecond.
    using Times = std::map<std::string, double>;

    Times between(double from, double to) {
        std::ranges::stable_sort(events, {}, time_of);
        Disks disks(metadata);
        for (const Event& event : events) disks.add(std::get<Request>(event));
        disks.settle(at(to + 10000));
        Blame blame;
        const Micros idle = disks.served(0, {at(from), at(to)}, blame);
        Times times;
        if (idle != 0) times["idle"] = static_cast<double>(idle);
        for (const Share& share : blame.shares()) times[share.origin->path] += share.amount;
        for (auto& [path, time] : times) time = std::round(time / 100) / 10;
        return times;
    }

    void stack_on_a_loop() {
        metadata.disks[0].beneath = 2;
        metadata.disks[0].backing_file = "/image";
        warm_up();
    }

    const OriginRef other = flush_by(process(30, "other"), "/other");
};

TEST_F(Served, ShortRequestsInARowKeepTheirOriginsAndTheirGaps) {
    request(100, 100.5, bulk, 8 * kib);
    request(100.5, 101, other, 8 * kib);
    request(101.5, 102, other, 8 * kib);
    EXPECT_EQ(between(100, 102), (Times{{"/big", 0.5}, {"/other", 1}, {"idle", 0.5}}));
}

TEST_F(Served, RequestsThatCompleteTogetherShareByTheirCost) {
    burst(0, 1, bulk);
    request(100, 140, other, mib);
    request(100, 140, bulk, 3 * mib);
    EXPECT_EQ(between(100, 140), (Times{{"/big", 30}, {"/other", 10}}));
}

TEST_F(Served, ARequestIssuedAfterAnotherCompletedSharesNothingWithIt) {
    request(100, 140, other, mib);
    request(141, 142, bulk, mib);
    EXPECT_EQ(between(100, 142), (Times{{"/big", 1}, {"/other", 40}, {"idle", 1}}));
}

TEST_F(Served, AnOvertakenRequestHeldTheDiskFromItsIssueOn) {
    request(110, 111, bulk, 8 * kib);
    request(100, 140, other, mib);
    EXPECT_EQ(between(90, 140), (Times{{"/other", 40}, {"idle", 10}}));
}

TEST_F(Served, EightTimesTheUsualAndTenMillisecondsAreNotYetTheDevice) {
    burst(0, 1, bulk);
    Request& slow = request(100, 189, bulk, mib);
    EXPECT_EQ(between(100, 189), (Times{{"/big", 89}}));
    slow.time = at(191);
    slow.in_device = span(91);
    EXPECT_EQ(between(100, 191), (Times{{"/big", 10}, {"/dev/sda", 81}}));
}

TEST_F(Served, LatencyIsNoFaultOfADiskWhoseRequestsAreCheapInBulk) {
    request(0, 20, bulk, 8 * kib);
    for (int write = 0; write < 100; ++write) request(100, 120, bulk, 8 * kib);
    request(200, 230, own, 8 * kib);
    EXPECT_EQ(between(200, 230), (Times{{"/wal", 30}}));
}

TEST_F(Served, ADiscardMayTakeLongWhateverItsSize) {
    request(0, 1, bulk, mib, 0, Operation::discard);
    request(100, 500, bulk, mib, 0, Operation::discard);
    EXPECT_EQ(between(100, 500), (Times{{"/big", 400}}));
}

TEST_F(Served, AFlushCostsItsAskerWhatAnEmptyOneWould) {
    warm_up();
    burst(100, 10, bulk);
    flush(300, 350);
    EXPECT_EQ(between(300, 350), (Times{{"/big", 49}, {"/wal", 1}}));
}

TEST_F(Served, OnlyWritesThatStayInTheCachePayForAFlush) {
    warm_up();
    request(100, 110, bulk, mib).fua = true;
    request(110, 120, bulk, mib).failed = true;
    request(120, 130, bulk, mib, 0, Operation::read);
    request(130, 140, other, mib);
    flush(300, 320);
    EXPECT_EQ(between(300, 320), (Times{{"/other", 19}, {"/wal", 1}}));
    metadata.disks[0].write_cache = false;
    EXPECT_FALSE(between(300, 320).contains("/other"));
}

TEST_F(Served, AFastFlushBeforeDoesNotMakeALargeOneTheDevices) {
    warm_up();
    burst(100, 100, bulk);
    flush(1200, 1202);
    burst(2000, 100, bulk);
    flush(3100, 3500);
    EXPECT_EQ(between(3100, 3500), (Times{{"/big", 399}, {"/wal", 1}}));
}

TEST_F(Served, ARequestStillInTheDiskCountsFromItsIssueToItsSighting) {
    request(100, 150, bulk, 0).unfinished = true;
    EXPECT_EQ(between(0, 200), (Times{{"/big", 50}, {"idle", 150}}));
}

TEST_F(Served, ALoopDevicesOwnTrafficBeneathIsNotItsCause) {
    stack_on_a_loop();
    burst(100, 10, bulk);
    burst(100, 5, flush_by(process(5, "loop0"), "/image"), 1);
    burst(150, 5, share(Origin{Cause::journal, Detail::commit}), 1);
    EXPECT_EQ(between(100, 200), (Times{{"/big", 100}}));
}

TEST_F(Served, WorkBeneathALoopDeviceExplainsOnlyTheTimeThatItWasBusy) {
    stack_on_a_loop();
    burst(100, 4, bulk);
    burst(100, 10, other, 1);
    EXPECT_EQ(between(100, 200), (Times{{"/other", 40}, {"idle", 60}}));
}

TEST_F(Served, WorkBeneathALoopDeviceExplainsItsSlownessFirst) {
    stack_on_a_loop();
    burst(100, 10, bulk);
    request(200, 300.2, own, 8 * kib);
    burst(200, 6, other, 1);
    EXPECT_EQ(between(100, 300.2), (Times{{"/big", 100}, {"/dev/sda", 40}, {"/other", 60}, {"/wal", 0.2}}));
}

TEST_F(Served, AFrozenDiskBeneathALoopDeviceIsTheOneNamed) {
    stack_on_a_loop();
    request(0, 1, own, 8 * kib, 1);
    request(100, 1100, own, 8 * kib);
    request(100, 1100, flush_by(process(5, "loop0"), "/image"), 8 * kib, 1);
    EXPECT_EQ(between(100, 1100), (Times{{"/dev/sda", 0.8}, {"/dev/sdb", 999}, {"/wal", 0.2}}));
}

TEST_F(Served, AnArrayThatIsSlowerThanItsDisksWorksForThoseWhoseBiosItHolds) {
    request(130, 131, bulk, 512 * kib).queued = span(30);
    request(160, 161, other, 512 * kib, 1).queued = span(29);
    EXPECT_EQ(between(100, 160), (Times{{"/big", 1}, {"idle", 59}})) << "two disks alone are no array";
    metadata.file_systems = {{.layers = {"md0 (raid5)"}, .disks = 3}};
    EXPECT_EQ(between(100, 131), (Times{{"/big", 31}}));
    EXPECT_EQ(between(161, 200), (Times{{"/other", 29}, {"idle", 10}})) << "completing takes as long";
}

TEST_F(Served, ASuspendedArrayIsNobodysWork) {
    metadata.file_systems = {{.layers = {"md0 (raid5)"}, .disks = 3}};
    request(2000, 2001, bulk, 512 * kib).queued = span(1900);
    EXPECT_EQ(between(100, 2000), (Times{{"/big", 50}, {"idle", 1850}}));
}

}  // namespace
}  // namespace wbt
