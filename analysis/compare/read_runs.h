#pragma once

#include <string>
#include <vector>

#include "analysis/compare/run.h"
#include "analysis/report/report.h"

namespace wbt::compare {

// Reads a trace, wbtrace's JSON or a load generator's output. The last can hold several runs; none is
// without one. `victims` applies to a trace.
Result<std::vector<Run>> read_runs(const std::string& path, const VictimFilter& victims = {});

// A report and its JSON give the same run. The JSON may also be syncbench's, or a trial's.
Result<Run> run_of_report(const Report& report, const std::string& file);
Result<Run> run_from_json(std::string_view content, const std::string& file);

// One run from two files that measured it. Where both have a figure, `load`'s holds.
Run joined(Run traced, Run load);

}  // namespace wbt::compare
