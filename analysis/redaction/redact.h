#pragma once

#include <string>
#include <vector>

#include "analysis/report/report.h"

namespace wbt {

// The report with pseudonyms for the names that could tell whose system it is: one name always gets
// the same pseudonym. `input_files` are the paths that the report was read from, which warnings cite.
Report redact(Report report, const std::vector<std::string>& input_files = {});

}  // namespace wbt
