// The pieces of the report's page. Each returns HTML, and nothing when the report has nothing for it.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "analysis/output/episodes.h"

namespace wbt {

// A cause's colour as a small square.
std::string html_swatch(Cause cause);

// A bar that the causes share in proportion.
std::string html_cause_bar(const PerCause<double>& ms);

// What to read first: what was measured, the verdict, the main figures, the blame and the advice.
std::string html_summary(const Report& report);

// What to look up afterwards. `episodes` come worst first.
std::string html_tables(const Report& report, std::span<const Episode> episodes);

}  // namespace wbt
