// Option values as a user would type them. Unlike format_bytes and format_ms, nothing is rounded.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "analysis/base/result.h"
#include "analysis/base/units.h"

namespace wbt::load {

// "256kB", "16MB": postgresql.conf accepts these too.
std::string spell_size(std::uint64_t bytes);
std::string spell_duration(Micros time);

// "write", "WAIT_BEFORE|WRITE", "none", or the number. "auto" forces nothing.
Result<std::optional<unsigned>> parse_sync_flags(std::string_view text);
std::string spell_sync_flags(std::optional<unsigned> flags);

}  // namespace wbt::load
