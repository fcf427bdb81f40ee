// Reads what one run left.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "analysis/compare/run.h"
#include "userspace/experiment/plan.h"

namespace wbt::experiment {

Result<compare::Run> read_run(const Plan& plan, const std::filesystem::path& directory, Slot slot);

// The time that a run took, boot included, is the last line of its log. So a resumed experiment knows what is
// left.
Result<void> note_time_taken(const std::filesystem::path& log, Micros time);
Micros time_taken(const std::filesystem::path& log);

// A panic's first lines name its cause; otherwise the last lines matter most.
std::vector<std::string> telling_lines(const std::filesystem::path& file);

}  // namespace wbt::experiment
