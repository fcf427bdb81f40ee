#pragma once

#include <string>
#include <string_view>

#include "analysis/base/result.h"
#include "analysis/compare/run.h"

namespace wbt::compare {

// Reads the JSON of run, record, report or syncbench. Traces come this way too, so both agree.
Result<Run> run_from_json(std::string_view content, const std::string& file);

}  // namespace wbt::compare
