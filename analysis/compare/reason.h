#pragma once

#include <optional>

#include "analysis/compare/comparison.h"

namespace wbt::compare {

// Says which cause moved, from metrics that are already judged. Empty unless both sides were traced.
std::optional<Reason> find_reason(const Comparison& comparison);

}  // namespace wbt::compare
