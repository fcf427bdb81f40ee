// The loads that patch series measure. docs/ab.md describes each.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "analysis/base/units.h"

namespace wbt::workload {

enum class Work { stream, dontcache, mapped, small_files, direct_reads, commits };

// One process, which does one thing as fast as it can.
struct Job {
    std::string name;
    Work work = Work::stream;
    std::uint64_t block_bytes = 64 * kib;  // of one operation
    std::uint64_t file_bytes = 0;          // after this much it starts over; 0 is a share of the room
    Micros pause = 0;                      // after each operation
    std::optional<std::uint64_t>
        cgroup_rate;  // what a cgroup of its own may write in a second; 0 is no limit

    bool writes_in_bulk() const { return work < Work::direct_reads; }
};

struct Preset {
    std::string name;
    std::vector<Job> jobs;
    std::string guards;  // as in compare::Terms
};

std::vector<Preset> presets();
std::optional<Preset> preset_named(const std::string& name);

// It commits one page now and then, as a quiet database does.
Job bystander();

// What the user changes of the jobs that write in bulk.
struct Changes {
    std::optional<std::uint64_t> block_bytes, file_bytes;
    unsigned copies = 1;
};

// `room` is what those jobs may fill together, unless a size is given.
std::vector<Job> jobs_of(const Preset& preset, const Changes& changes, std::uint64_t room);

}  // namespace wbt::workload
