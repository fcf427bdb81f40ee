#pragma once

#include "analysis/base/json.h"
#include "analysis/report/report.h"

namespace wbt {

// As it is among the report's `incidents`.
Json json_of_incident(const Report& report, const Incident& incident);

}  // namespace wbt
