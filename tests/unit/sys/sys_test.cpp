#include <gtest/gtest.h>
#include <sys/sysmacros.h>

#include "analysis/base/text.h"
#include "analysis/base/units.h"
#include "analysis/stats/histogram.h"
#include "userspace/sys/mounts.h"

namespace wbt {
namespace {

const std::vector<Mount> mounts = parse_mountinfo(
    "30 1 8:2 /srv/db /var/lib/docker/x rw - ext4 /dev/sda2 rw\n"
    "21 1 8:2 / / rw,noatime shared:1 - ext4 /dev/sda2 rw,data=journal\n"
    "22 21 0:40 /@data /my\\040data rw - btrfs /dev/sdb rw,subvol=/@data\n");

TEST(Mounts, ReadsOptionsAndEscapes) {
    ASSERT_EQ(mounts.size(), 3U);
    EXPECT_EQ(mounts[1].options, "rw,noatime,data=journal");
    EXPECT_EQ(mount_option(mounts[1].options, "data"), "journal");
    EXPECT_EQ(mount_option(mounts[1].options, "noa"), std::nullopt);
    EXPECT_EQ(mounts[2].mount_point, "/my data");
}

TEST(Mounts, GivesThePathThatTheHostSees) {
    EXPECT_EQ(mounted_path(mounts, makedev(8, 2), "/srv/db/wal"), "/srv/db/wal");
    EXPECT_EQ(mounted_path(mounts, makedev(0, 40), "/@data/base/1"), "/my data/base/1");
    EXPECT_EQ(mounted_path(mounts, makedev(0, 40), "/@database"), std::nullopt);
}

TEST(Units, ReadsWhatDbasType) {
    EXPECT_EQ(*parse_size("256kB"), 256 * kib);
    EXPECT_EQ(*parse_size("1.5 GiB"), 1536 * mib);
    EXPECT_EQ(*parse_size("8192"), 8192U);
    EXPECT_EQ(*parse_duration("5min"), 300 * second);
    EXPECT_EQ(*parse_duration("10MS"), 10 * millisecond);
    EXPECT_EQ(*parse_duration("20"), 20 * second);
    for (const char* bad : {"", "ms", "-1s", "1,5s", "nan", "inf", "1e9s", "5 m min", "99999999999d"}) {
        EXPECT_FALSE(parse_duration(bad)) << bad;
    }
    EXPECT_EQ(format_ms(1209), "1.21 s");
    EXPECT_EQ(format_bytes(412 * mib), "412 MiB");
}

TEST(Text, NamesCannotSteerATerminal) {
    EXPECT_EQ(printable("a\nb\x1b[2J\xc2\x9b"), "a\\nb\\x1b[2J\\xc2\\x9b");
    EXPECT_EQ(printable("caf\xc3\xa9 \xff"), "caf\xc3\xa9 \xef\xbf\xbd");
}

TEST(HistogramTest, QuantilesAreWithinTheStatedError) {
    Histogram histogram;
    for (std::int64_t micros = 1; micros <= 100000; ++micros) histogram.add(micros * 1000);
    for (const double fraction : {0.01, 0.5, 0.99, 0.999}) {
        EXPECT_NEAR(histogram.quantile_ms(fraction), 100 * fraction, 1.6 * fraction);
    }
    EXPECT_NEAR(histogram.mean_ms(), 50.0005, 1e-9);
    EXPECT_EQ(histogram.max_ms, 100);
    EXPECT_LT(Histogram::bucket_of(INT64_MAX), Histogram::bucket_limit);
}

}  // namespace
}  // namespace wbt
