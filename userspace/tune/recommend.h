// Turns the trials into settings. Every recommendation quotes the figures that it rests on.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "userspace/tune/candidates.h"

namespace wbt::tune {

struct Recommendation {
    std::string system;  // "postgresql.conf", "rocksdb", "sysctl", "wbtrace run"
    std::string setting;
    std::string value;
    std::string evidence;
    std::string trial;  // the name of the candidate whose figures the evidence quotes first
};

// `background_threshold` is how much dirty memory the kernel now lets gather before it writes any.
// A system whose candidates were not all measured gets no recommendation.
std::vector<Recommendation> recommend(const std::vector<Measured>& measured, Micros target_latency,
                                      std::optional<std::uint64_t> background_threshold);

}  // namespace wbt::tune
