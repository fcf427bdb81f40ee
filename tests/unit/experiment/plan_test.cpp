#include "userspace/experiment/plan.h"

#include <gtest/gtest.h>

#include <set>

#include "userspace/vm/host_tools.h"

namespace wbt::experiment {
namespace {

TEST(Schedule, EachSideRunsInEveryRoundAndGoesFirstInHalfOfThem) {
    for (std::uint32_t seed = 0; seed < 50; ++seed) {
        const std::vector<Slot> slots = schedule(6, seed);
        ASSERT_EQ(slots.size(), 12);
        std::size_t after_first = 0;
        for (unsigned round = 1; round <= 6; ++round) {
            const Slot first = slots[2 * round - 2];
            EXPECT_EQ(first.round, round);
            EXPECT_EQ(slots[2 * round - 1], (Slot{round, 1 - first.side}));
            after_first += first.side;
        }
        EXPECT_EQ(after_first, 3);
    }
}

TEST(Schedule, EveryBalancedOrderOccurs) {
    std::set<std::string> orders;
    for (std::uint32_t seed = 0; seed < 100; ++seed) {
        std::string order;
        for (const Slot slot : schedule(6, seed)) order += slot.name();
        orders.insert(order);
    }
    EXPECT_EQ(orders.size(), 8);
}

TEST(Schedule, MoreRoundsExtendTheSameOrder) {
    std::vector<Slot> longer = schedule(9, 7);
    longer.resize(6);
    EXPECT_EQ(longer, schedule(3, 7));
}

TEST(ShellLine, TheShellGetsEveryWordAsItIs) {
    for (const std::string word :
         {"", "a b", "it's", "$(id) `id` $HOME", "*", "x=1", "~", "line\nbreak\\", "#"}) {
        EXPECT_EQ(*vm::output_of({"/bin/sh", "-c", vm::shell_line({"printf", "[%s]", word})}),
                  "[" + word + "]");
    }
}

}  // namespace
}  // namespace wbt::experiment
