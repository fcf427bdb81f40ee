#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace wbt::postgres {

// The file offsets at which a program has the USDT probe postgresql:NAME.
std::vector<std::uint64_t> probe_offsets(const std::string& program, std::string_view name);

}  // namespace wbt::postgres
