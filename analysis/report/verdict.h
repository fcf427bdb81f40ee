#pragma once

#include <string>

#include "analysis/report/report.h"

namespace wbt {

// Whether all of the waiting tells more than the stalls alone.
bool short_waits_prevail(const Report& report);

// The answer in a sentence or two. It holds no names from the trace.
std::string verdict_of(const Report& report);

}  // namespace wbt
