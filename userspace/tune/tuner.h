// Tries every candidate in interleaved rounds, so that a disk that drifts treats them alike.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "userspace/tune/candidates.h"

namespace wbt::tune {

struct TuneOptions {
    std::string path = ".";
    Micros budget = 60 * second;
    Micros target_latency = 20 * millisecond;
    std::optional<std::uint64_t> checkpoint_size;  // by default what fits three rounds into the budget
    int clients = 16;
    double rate = 400;
    std::uint64_t seed = 1;
};

struct TuneResult {
    std::vector<Measured> measured;  // in the order of all_candidates(), less those never reached
    int rounds = 0;                  // complete ones
    bool interrupted = false;
    double duration_s = 0;
};

using OnProgress = std::function<void(double fraction, const std::string& activity)>;

// Fails if not even the baseline fits into the budget.
Result<TuneResult> run_trials(const TuneOptions& options, const OnProgress& on_progress);

}  // namespace wbt::tune
