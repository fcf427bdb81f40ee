#include <gmock/gmock.h>

#include <random>
#include <sstream>

#include "userspace/record/sorter.h"
#include "userspace/symbols/symbols.h"

namespace wbt {
namespace {

std::vector<Micros> times_of(const EventBatch& batch) {
    std::vector<Micros> times;
    batch.for_each([&](const Event& event) { times.push_back(time_of(event)); });
    return times;
}

TEST(SorterTest, OrdersEventsAndNeverGoesBack) {
    Sorter sorter(100);
    for (const Micros time : {130, 99, 110, 170, 120}) sorter.add(Commit{time});
    EXPECT_THAT(times_of(sorter.release(150)), testing::ElementsAre(110, 120, 130, 150));
    sorter.add(Commit{140});
    EXPECT_THAT(times_of(sorter.release(200)), testing::ElementsAre(150, 170, 200));
}

TEST(SorterTest, AgreesWithAStableSortAcrossItsBlocks) {
    std::mt19937 random(8);
    for (const unsigned disorder : {1, 3, 100, 5000}) {
        Sorter sorter(0);
        std::vector<std::pair<Micros, std::uint32_t>> expected, released;
        const auto release = [&](Micros time) {
            sorter.release(time).for_each([&](const Event& event) {
                if (const auto* commit = std::get_if<Commit>(&event))
                    released.emplace_back(commit->time, commit->tid);
            });
        };
        for (std::uint32_t arrival = 0; arrival < 20000; ++arrival) {
            const Micros now = arrival / 4;
            expected.emplace_back(now + static_cast<Micros>(random() % disorder), arrival);
            sorter.add(Commit{.time = expected.back().first, .tid = arrival});
            if (random() % 1000 == 0) release(now);
        }
        release(second);
        std::ranges::sort(expected);
        EXPECT_EQ(released, expected) << disorder;
    }
}

TEST(SorterTest, AnIdleBatchHoldsNoMoreRoomThanItsEventsNeed) {
    Sorter sorter(0);
    for (const Micros time : {10, 30}) sorter.add(Commit{time});
    for (const Micros time : {20, 40}) {
        const EventBatch batch = sorter.release(time);
        for (const EventBatch::Block& block : batch.blocks) EXPECT_LE(block.capacity(), 4 * block.size());
    }
}

TEST(KernelSymbolsTest, NamesFunctionsWithoutTheCompilersSuffixes) {
    const KernelSymbols symbols(
        std::istringstream("ffffffffc0001000 t jbd2_log_wait_commit\t[jbd2]\n"
                           "ffffffff81000ff0 T __pfx_wbt_wait\n"
                           "ffffffff81001000 t wbt_wait.isra.0\n"
                           "ffffffff81001100 D some_data\n"));
    EXPECT_EQ(symbols.function_at(0xffffffff81001180), "wbt_wait");
    EXPECT_EQ(symbols.function_at(0xffffffffc0001000), "jbd2_log_wait_commit");
    EXPECT_EQ(symbols.function_at(0xffffffff81000ff8), "?");
    EXPECT_EQ(symbols.function_at(0xffffffffc0900000), "?");
}

}  // namespace
}  // namespace wbt
