#pragma once

#include <string>

#include "analysis/report/report.h"

namespace wbt {

// One file that works offline. Only its timeline needs a script.
std::string render_html(const Report& report);

}  // namespace wbt
