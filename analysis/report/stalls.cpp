#include "analysis/report/stalls.h"

#include <algorithm>
#include <functional>

#include "analysis/report/crews.h"

namespace wbt {
namespace {

double end_of(const Stall& stall) {
    return stall.start_s + stall.duration_ms / 1000;
}

}  // namespace

bool StallKeeper::wants(double duration_ms) const {
    return longest_.size() < most_kept || duration_ms > std::min(longest_.front().duration_ms, noticeable_ms);
}

void StallKeeper::add(Stall stall) {
    longest_.push_back(std::move(stall));
    std::ranges::push_heap(longest_, std::greater{}, &Stall::duration_ms);
    if (longest_.size() <= most_kept) return;
    std::ranges::pop_heap(longest_, std::greater{}, &Stall::duration_ms);
    displace(std::move(longest_.back()));
    longest_.pop_back();
}

void StallKeeper::displace(Stall stall) {
    if (stall.duration_ms < noticeable_ms) return;
    Stall& kept = displaced_[static_cast<std::int64_t>(end_of(stall))];
    if (stall.duration_ms > kept.duration_ms) kept = std::move(stall);
}

void StallKeeper::forget_short_ones_before(double time_s) {
    displaced_.erase(displaced_.begin(), displaced_.lower_bound(static_cast<std::int64_t>(time_s)));
}

std::vector<Stall> StallKeeper::finish(const std::vector<Interval>& intervals) {
    std::vector<Stall> stalls = std::move(longest_);
    for (auto& [whole_second, stall] : displaced_) {
        const auto interval = std::ranges::lower_bound(intervals, end_of(stall), {}, &Interval::end_s);
        if (interval != intervals.end() && interval->spike) stalls.push_back(std::move(stall));
    }
    std::ranges::sort(stalls, {},
                      [](const Stall& stall) { return std::pair(-stall.duration_ms, stall.start_s); });
    return stalls;
}

}  // namespace wbt
