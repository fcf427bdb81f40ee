#pragma once

#include <string>

#include "analysis/report/report.h"

namespace wbt {

// A Perfetto trace (protobuf, not text). Its clock starts at second 0 of the run.
std::string render_perfetto(const Report& report);

}  // namespace wbt
