// What any program's log lines have in common, once journald, Docker or a console has been at them.
#pragma once

#include "analysis/base/dates.h"

namespace wbt {

// The line as its program wrote it: less the prefix of syslog, journald, Docker, Compose, kubectl or a
// console.
std::string_view without_prefix(std::string_view line);

// The time in the start of a line. The program's own comes first, and the prefix fills in what that lacks.
std::optional<LogStamp> stamp_of_line(std::string_view line);

// The value after the first `key` and a colon, without its quotes. It reads JSON that is cut short, escaped
// or quoted for CSV, and so knows nothing of nesting. Empty when there is none.
std::string_view field_in(std::string_view text, std::string_view key);

}  // namespace wbt
