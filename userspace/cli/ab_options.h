// The command line of ab, and the plans that it stands for.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "userspace/cli/comparing.h"
#include "userspace/cli/like.h"
#include "userspace/experiment/plan.h"

namespace wbt {

struct AbOptions {
    experiment::Plan plan;
    std::string path, preset, like, directory, command, kernel, job_file, sweep;
    // A twin or a preset has other defaults for these.
    std::optional<Micros> duration, warm_up;
    std::optional<unsigned> rounds;
    std::string file_system, disk;
    std::optional<std::uint64_t> disk_bytes, disk_bytes_per_s, disk_iops, memory_bytes;
    bool no_trace = false;
    ComparingOptions verdict;
};

void declare_ab_options(Command& command, AbOptions& options);

struct AbStep {
    std::string name;  // "vm.dirty_ratio=10"; empty without a sweep
    experiment::Plan plan;
};

// One step for each value of --sweep, or else one in all.
Result<std::vector<AbStep>> steps_of(const AbOptions& options, const std::optional<twin::Twin>& twin);

}  // namespace wbt
