#pragma once

#include <string>

#include "analysis/compare/comparison.h"

namespace wbt::compare {

// Within 72 columns, for a mailing list.
std::string comparison_text(const Comparison& comparison);
std::string comparison_markdown(const Comparison& comparison);
std::string comparison_json(const Comparison& comparison);
std::string comparison_html(const Comparison& comparison);

}  // namespace wbt::compare
