#pragma once

#include <string>
#include <string_view>

namespace wbt::postgres {

// A statement on one line, with `?` for each literal and without its comments. It may be cut anywhere.
std::string without_literals(std::string_view statement);

}  // namespace wbt::postgres
