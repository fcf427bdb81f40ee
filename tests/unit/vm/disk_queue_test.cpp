#include <gtest/gtest.h>

#include "userspace/vm/disk_server.h"

namespace wbt::vm {
namespace {

TEST(DiskQueue, ChargesForBytesSeeksAndFlushesInOneQueue) {
    DiskQueue disk({.bytes_per_s = 10 * mib, .seek = 5000, .flush = 2000, .latency = 100});
    EXPECT_EQ(disk.transfer(second, 0, mib), second + 100'100);
    EXPECT_EQ(disk.transfer(second, mib, mib), second + 200'200);
    EXPECT_EQ(disk.transfer(second, 0, mib), second + 305'300);
    EXPECT_EQ(disk.flush(second), second + 307'300);
}

TEST(DiskQueue, KeepsItsRateOverAHandoverButSavesNothingUpWhileIdle) {
    DiskQueue disk({.requests_per_s = 100});
    EXPECT_EQ(disk.transfer(second, 0, 512), second + 10'000);
    EXPECT_EQ(disk.transfer(second + 10'500, 0, 512), second + 20'000);
    EXPECT_EQ(disk.transfer(2 * second, 0, 512), 2 * second + 10'000);
}

}  // namespace
}  // namespace wbt::vm
