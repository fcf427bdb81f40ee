#include <gtest/gtest.h>

#include <memory>

#include "userspace/workload/presets.h"
#include "userspace/workload/tally.h"

namespace wbt::workload {
namespace {

constexpr std::int64_t ms = 1'000'000, length = 4000 * ms;

TEST(Tally, AnOperationAcrossAnEndCountsForItsPartAndWithAllItsLatency) {
    const auto tally = std::make_unique<Tally>();
    tally->add(-900 * ms, -800 * ms, length);
    tally->add(-1000 * ms, 1000 * ms, length);
    tally->add(1000 * ms, 3000 * ms, length);
    tally->add(3000 * ms, 7000 * ms, length);
    tally->add(7000 * ms, 7001 * ms, length);
    const JobResult result = result_of({tally.get()}, 1000, 4 * second);
    EXPECT_DOUBLE_EQ(*result.bytes_per_s, 1750.0 / 4);
    EXPECT_DOUBLE_EQ(*result.latency.max, 4000);
    EXPECT_DOUBLE_EQ(*result.latency.mean, 8000.0 / 3);
    // The seconds had 0.5, 0.5, 0.5 and 0.25 operations.
    EXPECT_DOUBLE_EQ(*result.variation, 0.125 / 0.4375);
    EXPECT_DOUBLE_EQ(*result_of({tally.get(), tally.get()}, 1000, 4 * second).per_s, 3.5 / 4);
}

TEST(Presets, TheWritersShareTheRoomAndTheOthersStayAsTheyAre) {
    const auto jobs = jobs_of(*preset_named("reader"), {.block_bytes = 3 * mib, .copies = 2}, 20 * mib);
    ASSERT_EQ(jobs.size(), 3);
    EXPECT_EQ(jobs[0].block_bytes, 4 * kib);
    EXPECT_EQ(jobs[1].file_bytes, 9 * mib);
    EXPECT_EQ(jobs[2].name, "writer");
    EXPECT_EQ(jobs_of(*preset_named("stream"), {.file_bytes = 1}, gib)[0].file_bytes, 64 * kib);
}

}  // namespace
}  // namespace wbt::workload
