// Times on the wall clock, and in the run.
#pragma once

#include "analysis/base/dates.h"
#include "analysis/report/report.h"

namespace wbt {

// The clock that a report's dates are shown on.
struct WallClock {
    Micros local = 0;  // the date and time, read as if in UTC
    std::string zone;  // empty where a log names none
};
// Empty when the run has no dates.
std::optional<WallClock> wall_clock_at(const Report& report, double time_s);

// "2025-03-04 10:15:42 UTC"; empty when the run has no dates.
std::string date_words(const Report& report, double time_s);

// The same in ISO 8601, and always in UTC where the zone is known.
std::string iso_words(const Report& report, double time_s);

// "10:15:42 UTC", with the date if that is not the run's first; "870 s" when the run has no dates.
std::string moment_words(const Report& report, double time_s);

// "870 to 872.5 s"
std::string seconds_words(double from_s, double to_s);

// "1.5 s", "12 min", "3.5 h"
std::string length_words(double seconds);

// "2025-03-04 10:15:42 UTC, for 2 s", or the seconds when the run has no dates.
std::string span_words(const Report& report, double from_s, double to_s);

}  // namespace wbt
