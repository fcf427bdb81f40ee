#include "userspace/record/sorter.h"

#include <algorithm>
#include <utility>

namespace wbt {

void Sorter::add(Event&& event) {
    const Micros time = time_of(event);
    if (time < start_) return;
    if (time < released_until_) {
        // A call must still begin before its sleeps.
        if (auto* call = std::get_if<Call>(&event)) call->duration += released_until_ - time;
        std::visit([&](auto& fact) { fact.time = released_until_; }, event);
    }
    if (held_.empty() || time_of(held_.back()) <= time) return held_.push_back(std::move(event));
    const auto place = std::ranges::upper_bound(held_, time_of(event), {}, time_of);
    held_.insert(place, std::move(event));
}

std::vector<Event> Sorter::release(Micros time) {
    released_until_ = std::max(released_until_, time);
    const auto later = std::ranges::upper_bound(held_, released_until_, {}, time_of);
    std::vector<Event> kept;
    kept.reserve(held_.size() + 1);
    kept.assign(std::make_move_iterator(later), std::make_move_iterator(held_.end()));
    held_.erase(later, held_.end());
    held_.emplace_back(Tick{released_until_});
    return std::exchange(held_, std::move(kept));
}

}  // namespace wbt
