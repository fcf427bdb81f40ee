#include "userspace/probe/paths.h"

#include <gtest/gtest.h>
#include <sys/sysmacros.h>

namespace wbt {
namespace {

TEST(PathTable, ANameKeepsTheMountOfItsTimeAndAnUnmountedFileSystemItsLast) {
    const auto at = [](const char* point, unsigned minor = 1) {
        return Mount{0, makedev(4000, minor), "/", point};
    };
    PathTable table({});
    const auto send = [&](__u64 key) {
        table.add({.whole = 1, .device = 4000U << 20 | 1, .key = key}, "wal");
        return table.find(key);
    };
    table.set_mounts({at("/old")});
    EXPECT_EQ(send(1), "/old/wal");
    EXPECT_FALSE(table.set_mounts({at("/old"), at("/unrelated", 2)}));
    EXPECT_FALSE(table.set_mounts({}));
    EXPECT_EQ(send(2), "/old/wal");
    EXPECT_TRUE(table.set_mounts({at("/new")}));
    EXPECT_EQ(send(3), "/new/wal");
    EXPECT_EQ(table.find(1), "/old/wal");
}

}  // namespace
}  // namespace wbt
