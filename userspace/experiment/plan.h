// What an experiment runs, and in which order.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "analysis/base/units.h"

namespace wbt::experiment {

constexpr std::array<const char*, 2> side_names{"before", "after"};

struct SidePlan {
    std::string options;  // of the driver, separated by spaces
    std::string command;  // for /bin/sh, in place of the driver
    std::string kernel;   // empty for this machine
};

struct GuestPlan {
    std::string file_system = "ext4";
    std::string mount_options;
    std::vector<std::string> sysctls;  // NAME=VALUE
    std::uint64_t disk_bytes = 8 * gib;
    std::uint64_t disk_bytes_per_s = 20 * mib;
    std::uint64_t disk_iops = 0;  // 0 is no limit
    std::uint64_t memory_bytes = gib;
    unsigned cpus = 2;

    bool operator==(const GuestPlan&) const = default;
};

struct Plan {
    std::array<SidePlan, 2> sides;            // as in side_names
    std::vector<std::string> driver_options;  // for both sides
    std::string fit;                          // the text of a twin, for both sides; may be empty
    std::string path = ".";                   // unused with guests
    std::string user;                         // who runs the commands; unused with guests
    GuestPlan guest;
    Micros duration = 10 * second;
    Micros warm_up = 2 * second;
    std::optional<Micros> timeout;  // of one run
    unsigned rounds = 6;
    bool traced = true;
    bool fit_sets_duration = false;  // so that `duration` is only the least

    bool in_guests() const { return !sides[0].kernel.empty(); }
    bool runs_commands() const { return !sides[0].command.empty(); }
};

struct Slot {
    unsigned round = 0;    // from 1; 0 is the commands' warm-up
    std::size_t side = 0;  // as in side_names

    std::string name() const;  // "before-03"
    bool operator==(const Slot&) const = default;
};

// Each side runs once in a round. Of every two rounds, a random one starts with "before" and the other
// with "after", so that neither drift nor going first favours a side. More rounds extend the same order.
std::vector<Slot> schedule(unsigned rounds, std::uint32_t seed);

}  // namespace wbt::experiment
