#pragma once

#include <string>

#include "analysis/report/report.h"

namespace wbt {

// The answer in a sentence or two. It holds no names from the trace.
std::string verdict_of(const Report& report);

}  // namespace wbt
