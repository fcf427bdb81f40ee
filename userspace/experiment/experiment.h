// Runs the rounds of a plan that are not done yet, and compares the sides.
#pragma once

#include <functional>
#include <string>

#include "analysis/compare/comparison.h"
#include "userspace/experiment/runner.h"

namespace wbt::experiment {

struct ExperimentObserver {
    std::function<void(double fraction, const std::string& label)> on_progress;
    std::function<void(const std::string& line)> on_note;
};

// Ends at a stop signal or at the first run that breaks. The finished runs stay in `directory`.
Result<compare::Comparison> conduct(const Plan& plan, Runner& runner, const std::string& directory,
                                    const ExperimentObserver& observer, compare::Terms terms);

}  // namespace wbt::experiment
