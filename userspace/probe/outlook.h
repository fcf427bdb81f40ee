// What one cheap look at the tasks and the disks shows.
#pragma once

#include <optional>
#include <vector>

#include "analysis/base/units.h"

namespace wbt {

struct Outlook {
    struct OfDisk {
        std::uint64_t timed = 0;        // requests since the last look; a fast disk has more
        std::optional<double> latency;  // their mean, in microseconds
        bool is_stuck = false;          // it has requests, and has completed none since
    };

    std::optional<double> oldest_sleep;  // the age of its call, of those on a victim's file system
    std::vector<OfDisk> disks;
    bool is_blind = false;  // it could not see every task, or time every request
    Micros took = 0;
};

}  // namespace wbt
