#include "userspace/experiment/plan.h"

#include <fmt/core.h>

#include <algorithm>
#include <random>

namespace wbt::experiment {

DiskKind GuestPlan::disk_kind() const {
    DiskKind kind = *std::ranges::find(disk_kinds, disk, &DiskKind::name);
    kind.model.bytes_per_s = disk_bytes_per_s;
    kind.model.requests_per_s = disk_iops;
    kind.model.flush = flush_time.value_or(kind.model.flush);
    kind.queue_depth = queue_depth.value_or(kind.queue_depth);
    return kind;
}

std::vector<std::string> Plan::sysctls_of(std::size_t side) const {
    std::vector<std::string> all = sysctls;
    all.insert(all.end(), sides[side].sysctls.begin(), sides[side].sysctls.end());
    return all;
}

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
