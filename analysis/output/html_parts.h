// The pieces of the report's page. Lists of episodes come worst first.
#pragma once

#include "analysis/output/phrases.h"

namespace wbt {

// A cause's colour as a small square.
std::string html_swatch(Cause cause);

// A bar that the causes share in proportion.
std::string html_cause_bar(const PerCause<double>& ms);

// What to read first: what was measured, the verdict, the main figures, the blame and the advice.
std::string html_summary(const Report& report);

// What to look up afterwards.
std::string html_tables(const Report& report, std::span<const Episode> episodes);

using Column = std::span<const Interval>;

// At most `limit` columns that cover the intervals in order, so that a long run gives a small page. Where
// intervals share columns, those around the first episodes keep their own, for up to a quarter of the limit.
std::vector<Column> columns_of(std::span<const Interval> intervals, std::span<const Episode> episodes,
                               std::size_t limit);

// What the page's script draws, as JSON; assets/data.d.ts gives its shape.
std::string timeline_data(const Report& report, std::span<const Episode> episodes);

}  // namespace wbt
