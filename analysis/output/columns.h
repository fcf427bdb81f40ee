// The columns of the page's timeline. Their number is bounded, so that a long run gives a small page.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "analysis/output/episodes.h"

namespace wbt {

using Column = std::span<const Interval>;

// At most `limit` columns that cover the intervals in order. When intervals must share columns, those
// around the first episodes keep their own, for up to a quarter of the limit.
std::vector<Column> columns_of(std::span<const Interval> intervals, std::span<const Episode> episodes,
                               std::size_t limit);

}  // namespace wbt
