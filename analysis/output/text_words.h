// Phrases that the terminal report and the progress lines share.
#pragma once

#include <string>
#include <string_view>

#include "analysis/output/text.h"

namespace wbt {

// The terminal's nearest to the cause's colour on the page.
std::string in_colour(std::string_view text, Cause cause, const TextStyle& style);
std::string in_bold(std::string_view text, const TextStyle& style);

// " in postgresql.service", " in container 3f2a9c1b7d44", " in cgroup /batch", or "" for the root cgroup.
std::string cgroup_words(const Process& process);

// "the load's own second 5" when its progress line counts from another start than the report, or "".
std::string tool_time_words(const Interval& interval);

// "3.4 s", or the date when the report is of a server's log alone.
std::string checkpoint_time_words(const Report& report, const Checkpoint& checkpoint);

}  // namespace wbt
