// SVG pictures with both sides overlaid. Each is empty when a side has nothing to draw.
#pragma once

#include <string>
#include <string_view>

#include "analysis/compare/comparison.h"

namespace wbt::compare {

// Each side's runs pooled with equal weight, on a logarithmic axis.
std::string density_chart(const Comparison& comparison, Distribution Run::*distribution,
                          std::string_view unit);

// Latency by percentile, a line for each run.
std::string percentile_chart(const Comparison& comparison);

// A dot for each run, small enough for a table's cell.
std::string run_dots(const Samples& samples);

}  // namespace wbt::compare
