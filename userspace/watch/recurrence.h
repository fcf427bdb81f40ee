// Whether some moments keep to a timetable. The clock is the local one, as cron's is.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "analysis/base/units.h"

namespace wbt::watch {

struct Recurrence {
    Micros period = 0;
    std::string words;  // "every night at 02:00"
};

// `times` are Unix times, in order.
std::optional<Recurrence> recurrence_of(const std::vector<Micros>& times);

}  // namespace wbt::watch
