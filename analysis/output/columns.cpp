#include "analysis/output/columns.h"

#include <algorithm>

namespace wbt {
namespace {

std::vector<bool> kept_apart(std::span<const Interval> intervals, std::span<const Episode> episodes,
                             std::size_t limit) {
    constexpr std::size_t reach = 2;
    std::vector<bool> apart(intervals.size());
    for (const Episode& episode : episodes.first(std::min(episodes.size(), limit / (2 * reach + 1)))) {
        const auto worst = static_cast<std::size_t>(episode.worst - intervals.data());
        const std::size_t end = std::min(worst + reach + 1, intervals.size());
        for (std::size_t at = worst - std::min(worst, reach); at < end; ++at) apart[at] = true;
    }
    return apart;
}

}  // namespace

std::vector<Column> columns_of(std::span<const Interval> intervals, std::span<const Episode> episodes,
                               std::size_t limit) {
    // Each interval that is kept apart takes a column, and may cut the one before it short.
    const std::vector<bool> apart = kept_apart(intervals, episodes, limit / 4);
    const std::size_t width = intervals.size() <= limit ? 1 : intervals.size() / (limit / 2) + 1;
    std::vector<Column> columns;
    for (std::size_t first = 0, end = 0; first < intervals.size(); first = end) {
        end = first + 1;
        while (end < intervals.size() && end - first < width && !apart[first] && !apart[end]) ++end;
        columns.push_back(intervals.subspan(first, end - first));
    }
    return columns;
}

}  // namespace wbt
