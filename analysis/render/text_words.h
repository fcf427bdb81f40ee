// Phrases that the terminal report and the progress lines share.
#pragma once

#include <string>
#include <string_view>

#include "analysis/render/text.h"

namespace wbt {

// The terminal's nearest to the cause's colour on the page.
std::string in_colour(std::string_view text, Cause cause, const TextStyle& style);
std::string in_bold(std::string_view text, const TextStyle& style);

// " in postgresql.service", " in container 3f2a9c1b7d44", " in cgroup /batch", or "" for the root cgroup.
std::string cgroup_words(const Process& process);

}  // namespace wbt
