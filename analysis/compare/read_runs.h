#pragma once

#include <string>
#include <vector>

#include "analysis/base/result.h"
#include "analysis/compare/run.h"

namespace wbt::compare {

// Reads a trace, wbtrace's JSON or a load generator's output. The last can hold several runs; none is
// without one.
Result<std::vector<Run>> read_runs(const std::string& path);

// A trace's waiting together with the load that another file measured meanwhile.
Run with_load(Run traced, Run load);

}  // namespace wbt::compare
