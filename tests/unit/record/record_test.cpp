#include <gmock/gmock.h>

#include <sstream>

#include "userspace/record/sorter.h"
#include "userspace/symbols/kernel_symbols.h"

namespace wbt {
namespace {

std::vector<Micros> times_of(const std::vector<Event>& events) {
    std::vector<Micros> times;
    std::ranges::transform(events, std::back_inserter(times), time_of);
    return times;
}

TEST(SorterTest, OrdersEventsAndNeverGoesBack) {
    Sorter sorter(100);
    for (const Micros time : {130, 99, 110, 170, 120}) sorter.add(Commit{time});
    EXPECT_THAT(times_of(sorter.release(150)), testing::ElementsAre(110, 120, 130, 150));
    sorter.add(Commit{140});
    EXPECT_THAT(times_of(sorter.release(200)), testing::ElementsAre(150, 170, 200));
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
