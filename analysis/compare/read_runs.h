#pragma once

#include <string>
#include <vector>

#include "analysis/compare/run.h"
#include "analysis/report/report.h"

namespace wbt::compare {

// Reads a trace, wbtrace's JSON or a load generator's output. The last can hold several runs; none is
// without one.
Result<std::vector<Run>> read_runs(const std::string& path);

// A report and its JSON give the same run. The JSON may also be syncbench's.
Result<Run> run_of_report(const Report& report, const std::string& file);
Result<Run> run_from_json(std::string_view content, const std::string& file);

// A trace's waiting together with the load that another file measured meanwhile.
Run with_load(Run traced, Run load);

}  // namespace wbt::compare
