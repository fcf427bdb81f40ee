// A disk that turns slow and stays so (rule 5), and what only looks like one.
#include <gtest/gtest.h>

#include "tests/unit/attribution/simulated_disk.h"

namespace wbt {
namespace {

class Slowing : public testing::Test, public SimulatedDisk {};

TEST(Slowdowns, AreTheDevicesHoweverMildAndWhateverTheDiskAndTheRequests) {
    for (const double factor : {5, 20, 50}) {
        for (const double op_ms : {0.06, 0.2, 3.0}) {
            for (const std::uint64_t bytes : {8 * kib, mib}) {
                SCOPED_TRACE(testing::Message() << factor << " times, " << op_ms << " ms, " << bytes);
                SimulatedDisk disk;
                disk.op_ms = op_ms;
                disk.flush_ms = 2 * op_ms;
                disk.mib_per_s = 500;
                disk.clients[0].bytes = bytes;
                disk.slowness = [&](double time) { return time < 3000 ? 1 : factor; };
                disk.simulate(15000);
                EXPECT_EQ(disk.device_ms(0, 3000), 0);
                EXPECT_GT(disk.device_ms(3000, 15000), 0.85 * (1 - 1 / factor) * disk.waited_ms(3000, 15000));
                EXPECT_FALSE(disk.cap());
            }
        }
    }
}

TEST_F(Slowing, StaysTheDevicesForAnHourAndIsThenTheNewNormal) {
    clients[0].think = 150;
    slowness = [](double time) { return time < 5000 ? 1 : 20; };
    simulate(3700e3);
    EXPECT_NEAR(device_ms(3500e3, 3600e3) / waited_ms(3500e3, 3600e3), 0.95, 0.01);
    EXPECT_EQ(device_ms(3650e3, 3700e3), 0);
}

TEST_F(Slowing, EndsWhenTheDiskRecovers) {
    slowness = [](double time) { return time < 3000 || time > 8000 ? 1 : 20; };
    neighbour(9000, 100, mib, 20);
    simulate(12000);
    EXPECT_GT(device_ms(3000, 8100), 4000 * 0.8);
    EXPECT_EQ(device_ms(8100, 12000), 0);
}

TEST_F(Slowing, OfFlushesAloneCounts) {
    int turn = 0;
    slowness = [&](double time) { return ++turn % 2 == 0 && time > 3000 ? 20 : 1; };
    simulate(60000);
    EXPECT_GT(device_ms(50000, 60000), 0.9 * waited_ms(50000, 60000));
}

TEST_F(Slowing, InTheMiddleOfANeighboursFlushIsNoCap) {
    neighbour(2000, 4000, mib, 4);
    slowness = [](double time) { return time < 4000 ? 1 : 10; };
    simulate(20000);
    EXPECT_GT(device_ms(6000, 20000), 0.85 * waited_ms(6000, 20000));
    EXPECT_FALSE(cap());
}

TEST_F(Slowing, ADiskThatIsAlwaysSlowIsNotAtFault) {
    flush_ms = 30;
    simulate(10000);
    EXPECT_EQ(device_ms(0, 10000), 0);
}

TEST_F(Slowing, AHostThatDelaysMostRequestsIsNoSlowdown) {
    slowness = [&](double time) { return time > 3000 && random() % 4 != 0 ? 4 : 1; };
    simulate(20000);
    EXPECT_EQ(device_ms(0, 20000), 0);
}

TEST_F(Slowing, LargerRequestsAreNoSlowdown) {
    clients[0].until = 3000;
    clients.push_back({.origin = own, .next = 3000, .bytes = 512 * kib, .think = 5, .flushes = true});
    std::swap(clients[0], clients[1]);
    simulate(10000);
    EXPECT_GT(waited_ms(3000, 10000), 3000);
    EXPECT_EQ(device_ms(0, 10000), 0);
}

TEST(Slowdowns, AreNotSeenInAQueueThatDeepensOrDrains) {
    for (const std::size_t channels : {1, 16}) {
        SCOPED_TRACE(channels);
        SimulatedDisk disk;
        disk.channels = channels;
        disk.op_ms = 2;
        disk.clients[0].flushes = false;
        disk.neighbour(0, 1 << 20, 8 * kib, 15, 3000);
        disk.neighbour(7000, 1 << 20, 8 * kib, 64, 10000);
        disk.simulate(14000);
        EXPECT_EQ(disk.device_ms(0, 14000), 0);
        EXPECT_FALSE(disk.cap());
    }
}

TEST_F(Slowing, AFreezeLeavesNoSlowdownBehind) {
    freezes = {{3000, 6000}};
    neighbour(6500, 200, mib, 20);
    simulate(10000);
    EXPECT_NEAR(device_ms(0, 10000), 3000, 10);
}

}  // namespace
}  // namespace wbt
