// Runs a plan on each path, with the trace and the checkpointer beside it.
#pragma once

#include <functional>
#include <string>

#include "userspace/syncbench/results.h"

namespace wbt::syncbench {

struct SessionOptions {
    Micros duration_per_test = 0;  // over all its repeats
    std::uint32_t repeats = 5;
    bool trace = true;
    bool under_checkpoint = false;
    std::function<void(double fraction, std::uint32_t repeat, const Test& test)> on_progress;
    std::function<void(const Error& why)> on_untraced;
};

// Each round runs every test on every path once, so that a disk whose speed drifts treats them alike.
// After a stop signal it returns what it has.
Result<Results> run_session(const Plan& plan, const Metadata& metadata, const SessionOptions& options);

}  // namespace wbt::syncbench
