// A volume within its cap is not at fault (rule 14).
#include <gtest/gtest.h>

#include "tests/unit/attribution/simulated_disk.h"

namespace wbt {
namespace {

class Capped : public testing::Test, public SimulatedDisk {
  protected:
    Capped() {
        mib_per_s = 1000;
        limit = {.per_s = 40.0 * mib, .burst_ms = 1000, .refill_ms = 1000};
    }
};

TEST(Caps, AreMeasuredAndChargedToWhoSpentThem) {
    const std::vector<SimulatedDisk::Limit> limits{
        {.per_s = 40.0 * mib, .burst_ms = 1000, .refill_ms = 1000},
        {.per_s = 30.0 * mib, .burst_ms = 2000, .refill_ms = 500},
        {.per_s = 25.0 * mib, .burst_ms = 1000},
        {.per_s = 8.0 * mib, .burst_ms = 100, .pay_later = true},
        {.per_s = 8.0 * mib, .pay_later = true},
        {.per_s = 500, .on_requests = true, .burst_ms = 1000, .refill_ms = 1000},
        {.per_s = 300, .on_requests = true, .burst_ms = 1000},
        {.per_s = 300, .on_requests = true, .burst_ms = 4},
    };
    for (const SimulatedDisk::Limit& limit : limits) {
        for (const int depth : {8, 64}) {
            SCOPED_TRACE(testing::Message()
                         << limit.per_s << "/s, burst " << limit.burst_ms << ", depth " << depth);
            SimulatedDisk disk;
            disk.op_ms = 0.1;
            disk.mib_per_s = 1000;
            disk.limit = limit;
            disk.neighbour(2300, 1 << 20, limit.on_requests ? 4 * kib : mib, depth, 9000);
            disk.simulate(20000);
            const double harm = disk.device_ms(0, 20000) + disk.neighbour_ms(0, 20000);
            EXPECT_GT(harm, 4000);
            EXPECT_LT(disk.device_ms(0, 20000), 0.05 * harm);
            const Cap cap = disk.cap().value_or(Cap{});
            EXPECT_NEAR(limit.on_requests ? cap.requests_per_s : cap.bytes_per_s, limit.per_s,
                        0.1 * limit.per_s);
            EXPECT_EQ(limit.on_requests ? cap.bytes_per_s : cap.requests_per_s, 0);
        }
    }
}

TEST_F(Capped, ALonePauseAfterASprintIsInferredAndNamesNoCap) {
    neighbour(2300, 60, mib, 4);
    simulate(5000);
    EXPECT_EQ(device_ms(0, 5000), 0);
    EXPECT_GT(
        ms_where(0, 5000, [&](const Origin& origin) { return origin.process == culprit && origin.inferred; }),
        600);
    EXPECT_FALSE(cap());
}

TEST(Caps, OweNothingToTheDeviceWhereverTheRefillFalls) {
    for (double from = 2000; from < 3000; from += 75) {
        SCOPED_TRACE(from);
        SimulatedDisk disk;
        disk.mib_per_s = 250;
        disk.limit = {.per_s = 40.0 * mib, .burst_ms = 1000, .refill_ms = 1000};
        disk.neighbour(from, 120, mib, 4);
        disk.simulate(6000);
        EXPECT_EQ(disk.device_ms(0, 6000), 0);
        EXPECT_GT(disk.neighbour_ms(0, 6000), 800);
    }
}

TEST_F(Capped, AfterALongBurstTheSecondPauseShowsIt) {
    limit.burst_ms = 8000;
    neighbour(2300, 1 << 20, mib, 4, 3500);
    simulate(6000);
    EXPECT_GT(neighbour_ms(3500, 6000), 900);
    EXPECT_EQ(device_ms(3500, 6000), 0);
    EXPECT_NEAR(cap().value_or(Cap{}).bytes_per_s, 40.0 * mib, 2.0 * mib);
}

// QEMU merges what is queued, lets it through, and then holds the next request for all of it.
TEST_F(Capped, ALongPauseAfterAMergedBatchIsThatBatchs) {
    warm_up();
    for (int done = 0; done < 32; ++done) request(2000, 2002 + 0.01 * done, bulk, mib);
    for (int done = 0; done < 6; ++done) request(2003, 6002 + 125 * done, bulk, mib);
    request(2004, 6752, own, 8 * kib);
    stall(2004, 6752);
    EXPECT_GT(share_of(run(), bulk), 0.99);
}

TEST_F(Capped, ALargeBatchExcusesNoStopOfSeconds) {
    warm_up();
    burst(1000, 40, bulk);
    // At 10 ms each, these explain 0.4 s.
    for (int done = 0; done < 40; ++done) request(2000, 4900 + 0.01 * done, bulk, mib);
    stall(2000, 4900);
    const BlamedCall& call = run();
    EXPECT_LT(share_of(call, bulk), 0.2);
}

TEST_F(Capped, ThePauseIsTheSpendersThoughOnlyTheVictimIsHeld) {
    neighbour(2300, 200, mib, 4);
    // It spends all that there is, and is done.
    neighbour(10000, 39, mib, 1);
    simulate(12000);
    EXPECT_EQ(device_ms(0, 12000), 0);
    EXPECT_GT(neighbour_ms(10100, 12000), 100);
}

TEST_F(Capped, AStopFarLongerThanTheAllowanceExplainsIsTheDevices) {
    neighbour(2300, 400, mib, 8);
    freezes = {{5500, 10000}};
    simulate(18000);
    EXPECT_NEAR(device_ms(0, 18000), 4000, 200);
    EXPECT_NEAR(cap().value_or(Cap{}).bytes_per_s, 40.0 * mib, 2.0 * mib);
}

TEST_F(Capped, AStopInItsFirstPauseIsTheDevices) {
    neighbour(2300, 200, mib, 8);
    freezes = {{2600, 6600}};
    simulate(12000);
    EXPECT_GT(device_ms(0, 12000), 3200);
}

TEST_F(Capped, AStopWithNothingSpentIsTheDevices) {
    neighbour(2300, 200, mib, 8);
    freezes = {{12000, 12900}};
    simulate(14000);
    EXPECT_NEAR(device_ms(0, 14000), 900, 10);
}

TEST(Caps, AreNotSeenInADiskThatFreezesWhileANeighbourWrites) {
    using Freezes = std::vector<std::pair<double, double>>;
    for (const Freezes& freezes : {Freezes{{2100, 3100}}, Freezes{{2500, 3500}}, Freezes{{2700, 5700}},
                                   Freezes{{2500, 3200}, {3800, 4500}}}) {
        SCOPED_TRACE(freezes[0].first);
        SimulatedDisk disk;
        disk.neighbour(2000, 192, mib, 32);
        disk.freezes = freezes;
        disk.simulate(9000);
        double frozen = 0;
        for (const auto& [from, to] : freezes) frozen += to - from;
        EXPECT_NEAR(disk.device_ms(0, 9000), frozen, 0.2 * frozen);
        EXPECT_FALSE(disk.cap());
    }
}

TEST(Caps, AreForgottenWhenTheDiskOutrunsThem) {
    SimulatedDisk disk;
    disk.neighbour(2000, 640, mib, 32);
    // The first two look like the pauses of a cap.
    disk.freezes = {{2400, 3000}, {3300, 4300}, {7000, 9000}};
    disk.simulate(14000);
    EXPECT_NEAR(disk.device_ms(6000, 14000), 2000, 300);
    EXPECT_FALSE(disk.cap());
}

TEST(Caps, AreNotGuessedFromAStopAfterASmallWrite) {
    SimulatedDisk disk;
    disk.neighbour(2000, 3, mib, 1);
    disk.freezes = {{2070, 3870}};
    disk.simulate(5000);
    EXPECT_NEAR(disk.device_ms(0, 5000), 1800, 100);
}

TEST(Caps, AreNotSeenInALoadThatCatchesUpAfterEachStop) {
    SimulatedDisk disk;
    for (double time = 0; time < 9000; time += 12.5) disk.neighbour(time, 1, 128 * kib, 1);
    for (double from = 3500; from < 8500; from += 1000) disk.freezes.emplace_back(from, from + 800);
    disk.simulate(9000);
    EXPECT_NEAR(disk.device_ms(0, 9000), 4000, 300);
    EXPECT_FALSE(disk.cap());
}

TEST(Caps, AreNotSeenInADiskThatStuttersUnderASteadyLoad) {
    for (const bool busy : {false, true}) {
        SCOPED_TRACE(busy);
        SimulatedDisk disk;
        if (busy) disk.neighbour(0, 1 << 20, 256 * kib, 2);
        for (double from = 4000; from < 12000; from += 1000) disk.freezes.emplace_back(from, from + 500);
        disk.simulate(13000);
        EXPECT_NEAR(disk.device_ms(0, 13000), 4000, 200);
        EXPECT_FALSE(disk.cap());
    }
}

}  // namespace
}  // namespace wbt
