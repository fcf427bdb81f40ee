// A neighbour that delays nobody is no culprit (rule 3).
#include <gtest/gtest.h>

#include "tests/unit/attribution/simulated_disk.h"

namespace wbt {
namespace {

class SideBySide : public testing::Test, public SimulatedDisk {
  protected:
    SideBySide() {
        channels = 8;
        op_ms = flush_ms = 3;
    }
};

TEST_F(SideBySide, AWriteAndAFlushAreTheVictimsOwn) {
    neighbour(1000, 1 << 20, 64 * kib, 6);
    simulate(4000);
    EXPECT_LT(neighbour_ms(1000, 4000), 0.01 * waited_ms(1000, 4000));
}

TEST_F(SideBySide, SoIsALargeRequest) {
    clients[0].bytes = mib;
    neighbour(1000, 1 << 20, 8 * kib, 6);
    simulate(4000);
    EXPECT_LT(neighbour_ms(1000, 4000), 0.05 * waited_ms(1000, 4000));
}

TEST_F(SideBySide, AlsoWhereTheVictimNeverHadTheDiskToItself) {
    clients[0].next = 20;
    neighbour(0, 1 << 20, 64 * kib, 6);
    simulate(4000);
    EXPECT_LT(neighbour_ms(1000, 4000), 0.05 * waited_ms(1000, 4000));
}

TEST_F(SideBySide, ANeighbourThatFillsEveryChannelIsACulprit) {
    neighbour(1000, 1 << 20, 64 * kib, 32);
    simulate(4000);
    EXPECT_GT(neighbour_ms(1000, 4000), 0.7 * waited_ms(1000, 4000));
}

TEST_F(SideBySide, ASteadyQueueOnAnOrdinaryDiskIsTheNeighbours) {
    channels = 1;
    clients[0].next = 20;
    slowness = [&](double) { return 1 + static_cast<double>(random() % 100) / 1000; };
    neighbour(0, 1 << 20, 64 * kib, 4);
    simulate(4000);
    EXPECT_GT(neighbour_ms(1000, 4000), 0.75 * waited_ms(1000, 4000));
}

}  // namespace
}  // namespace wbt
