// From the attribution's sums to the report's values.
#pragma once

#include "analysis/attribution/attributor.h"
#include "analysis/report/report.h"

namespace wbt {

// Both are sorted, largest first.
std::vector<Part> parts_of(const ShareList& micros);
std::vector<WaitShare> wait_shares_of(const WaitTimes& waits);

// One part for each cause, detail and job or statement, largest first. Its path is the file with most of the
// bytes, or else the files' common directory.
std::vector<Part> culprits_of(const ShareList& micros);

double total_ms(const std::vector<Part>& parts);
PerCause<double> sum_by_cause(const std::vector<Part>& parts);
std::array<Cause, cause_count> largest_first(const PerCause<double>& by_cause);

}  // namespace wbt
