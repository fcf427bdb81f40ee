// The options and the output that compare and ab share.
#pragma once

#include <string>

#include "analysis/compare/comparison.h"
#include "userspace/cli/command.h"

namespace wbt {

struct VerdictOptions {
    std::string format = "text";
    double margin_percent = 5;
    std::string fail_on;
};

void declare_verdict_options(Command& command, VerdictOptions& options);

// Prints the comparison and gives the exit status, which --fail-on also sets for a failure.
Result<int> deliver_verdict(const Result<compare::Comparison>& comparison, const VerdictOptions& options);

}  // namespace wbt
