// Says what a file is, when it is not one that can be read.
#pragma once

#include <string>
#include <string_view>

#include "analysis/base/result.h"

namespace wbt {

// Both go by the file's first bytes.
Result<void> require_text(std::string_view start, const std::string& file);
Failure refusal_of(std::string_view start, const std::string& file);

}  // namespace wbt
