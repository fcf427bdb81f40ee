#pragma once

#include "analysis/report/report.h"

namespace wbt {

// Fills in the advice of an otherwise finished report and of its stalls. docs/reports.md lists the rules.
void add_advice(Report& report);

}  // namespace wbt
