#pragma once

#include <functional>
#include <string_view>

#include "analysis/base/json.h"
#include "analysis/report/report.h"

namespace wbt {

// docs/json.md describes the fields.
Json report_json(const Report& report);

// The same document as text, in pieces: a day's intervals take hundreds of megabytes as one Json value.
Result<void> write_report_json(const Report& report,
                               const std::function<Result<void>(std::string_view)>& write);

Json file_systems_json(const Metadata& metadata);

}  // namespace wbt
