// What is concluded from a report whose measurements are complete.
#pragma once

#include "analysis/report/builder.h"

namespace wbt {

void conclude(Report& report, const LoadAccount& account);

// The steps of that, in their order.
void add_verdict(Report& report);
void add_advice(Report& report);  // the stalls' too; docs/reports.md lists the rules
void add_episodes(Report& report);

}  // namespace wbt
