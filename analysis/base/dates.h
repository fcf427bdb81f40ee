// Dates and time zones as logs and people write them.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "analysis/base/result.h"
#include "analysis/base/units.h"

namespace wbt {

struct LogStamp {
    Micros local = 0;  // the date and time, read as if in UTC
    bool has_year = true;
    bool has_fraction = false;
    bool is_epoch = false;         // written as Unix seconds, to which no zone applies
    std::string zone;              // as written
    std::optional<Micros> offset;  // east of UTC, where `zone` has only one meaning
};

// The most telling date in the text: "2025-03-04 10:15:42.118 CET", ISO 8601, Unix seconds, syslog's
// "Mar  4 10:15:42", or another server's way to write those.
std::optional<LogStamp> find_stamp(std::string_view text);

// A moment as a person types it or pastes it from an alert: a date and time, or a time of day alone.
struct ClockTime {
    Micros local = 0;  // as in LogStamp
    bool has_year = true, has_day = true;
    std::string zone;  // empty when it names none

    // What it leaves open is taken to be in `usual_zone`, and as close as can be to `near`.
    Result<Micros> unix_time(const std::string& usual_zone, Micros near) const;
};
std::optional<ClockTime> parse_clock_time(std::string_view text);

// `zone` is a name like Europe/Berlin, an offset like +05:30, an abbreviation with one meaning, or "local".
// `option` is where the user gave it.
Result<Micros> local_to_unix(Micros local, const std::string& zone,
                             const std::string& option = "--log-timezone");

// How a zone's clocks stood at one moment.
struct ZoneTime {
    Micros offset = 0;
    std::string name = "UTC";
};
// It is UTC for an empty or unknown zone.
ZoneTime zone_at(const std::string& zone, Micros unix_time);

// The offset of the zone whose clock is about so far ahead of UTC.
Micros nearest_zone_offset(Micros ahead);

// The same day and time in the year that brings it closest to `near`.
Micros in_year_near(Micros local, Micros near);

// "2025-03-04 10:15:42"
std::string format_date(Micros time);

}  // namespace wbt
