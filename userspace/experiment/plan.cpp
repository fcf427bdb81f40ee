#include "userspace/experiment/plan.h"

#include <fmt/core.h>

#include <random>

namespace wbt::experiment {

std::string Slot::name() const {
    return fmt::format("{}-{:02}", side_names.at(side), round);
}

std::vector<Slot> schedule(unsigned rounds, std::uint32_t seed) {
    std::mt19937 random(seed);
    std::vector<Slot> slots;
    std::size_t first = 0;
    for (unsigned round = 1; round <= rounds; ++round) {
        first = round % 2 == 1 ? random() % 2 : 1 - first;
        slots.push_back({round, first});
        slots.push_back({round, 1 - first});
    }
    return slots;
}

}  // namespace wbt::experiment
