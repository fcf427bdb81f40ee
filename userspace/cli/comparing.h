// The options and the output that compare and ab share.
#pragma once

#include <string>

#include "analysis/compare/comparison.h"
#include "userspace/cli/command.h"

namespace wbt {

struct ComparingOptions {
    std::string format = "text";
    compare::Terms terms;
    std::string fail_on;
    std::string output;  // as for ResultFile
};

void declare_comparing_options(Command& command, ComparingOptions& options);

// Prints the comparison and gives the exit status, which --fail-on also sets for a failure.
Result<int> deliver_comparison(const Result<compare::Comparison>& comparison,
                               const ComparingOptions& options);

}  // namespace wbt
