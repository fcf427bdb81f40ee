#pragma once

#include "analysis/base/units.h"

namespace wbt {

// From here on SIGINT, SIGTERM and SIGHUP ask for a clean stop instead of ending the process, and a
// closed pipe or a file size limit is an error of write().
void catch_stop_signals();

// The signal that asked for a stop, or 0.
int stop_signal();

// Sleeps until `deadline` on the trace's clock. False when a stop was asked for.
bool sleep_until(Micros deadline);

}  // namespace wbt
