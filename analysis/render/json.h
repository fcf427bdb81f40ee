#pragma once

#include "analysis/base/json.h"
#include "analysis/report/report.h"

namespace wbt {

// docs/json.md describes the fields.
Json report_json(const Report& report);

Json file_systems_json(const Metadata& metadata);

}  // namespace wbt
