#include "analysis/report/usual.h"

#include <algorithm>
#include <cmath>

namespace wbt {
namespace {

using Figures = Usual::Figures;

// A slowdown that has lasted this long is the new normal, or `watch` would never see the next one.
constexpr double longest_memory_s = 3600;
constexpr std::size_t enough_intervals = 5;
// Below the median, since the first and last seconds of a stall can pass for calm.
constexpr double typical_rank = 0.4;
// Of intervals not yet judged, those within the factor of the one at this rank are taken for calm.
constexpr double calmest_rank = 0.1, calm_factor = 3;

double at_rank(const auto& intervals, std::size_t figure, double rank) {
    std::vector<double> values;
    for (const Figures& interval : intervals) {
        if (!std::isnan(interval[figure])) values.push_back(interval[figure]);
    }
    if (values.empty()) return NAN;
    const auto chosen =
        values.begin() + static_cast<std::ptrdiff_t>(rank * static_cast<double>(values.size()));
    std::ranges::nth_element(values, chosen);
    return *chosen;
}

std::optional<Figures> typical_of(const auto& intervals) {
    if (intervals.empty()) return std::nullopt;
    Figures typical{};
    for (std::size_t figure = 0; figure < typical.size(); ++figure)
        typical[figure] = at_rank(intervals, figure, typical_rank);
    return typical;
}

}  // namespace

void Usual::learn(double time_s, const Figures& figures) {
    if (calm_.size() == baseline_reach) calm_.pop_front();
    calm_.push_back(figures);
    learnt_at_s_ = time_s;
    if (++learnt_since_ > calm_.size() / 4) typical_.reset();
}

void Usual::age_to(double time_s) {
    if (time_s - learnt_at_s_ > longest_memory_s) *this = {};
}

std::optional<Figures> Usual::typical(const std::function<std::vector<Figures>()>& upcoming) {
    if (calm_.size() >= enough_intervals) {
        if (!typical_) typical_ = typical_of(calm_), learnt_since_ = 0;
        return typical_;
    }
    std::vector<Figures> pool = upcoming();
    const double calmest = std::fmin(at_rank(pool, 0, calmest_rank), at_rank(calm_, 0, typical_rank));
    pool.insert(pool.end(), calm_.begin(), calm_.end());
    std::erase_if(pool, [&](const Figures& figures) { return figures[0] > calm_factor * calmest; });
    return typical_of(pool);
}

}  // namespace wbt
