#pragma once

#include <string>

#include "analysis/report/report.h"

namespace wbt {

// A header, then one row for each interval. An unknown value is an empty field.
std::string render_csv(const Report& report);

}  // namespace wbt
