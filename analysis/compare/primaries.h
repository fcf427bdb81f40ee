// Which metrics decide the verdict.
#pragma once

#include "analysis/compare/comparison.h"

namespace wbt::compare {

// Applies the user's choice, and the load's guards.
Result<void> choose_primary(std::vector<Metric>& metrics, const Terms& terms);

// Whether a guard, once judged, has to count.
bool is_tripped(const Metric& guard, double margin_percent);

// The jobs and primary metric lines that some runs have and others lack. A job that starved prints nothing,
// so what is left must not pass for the whole.
std::vector<std::string> missing_results(const std::vector<Run>& before, const std::vector<Run>& after);

}  // namespace wbt::compare
