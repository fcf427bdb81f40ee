#include "analysis/attribution/own_time.h"

#include <cstdlib>
#include <utility>

namespace wbt {
namespace {

// A task is woken within this long of its request's completion.
constexpr Micros waking_delay = 250;
// So both ends of a shorter wait would fit any request.
constexpr Micros shortest_matched = 2 * waking_delay;
// A request that takes this much longer than it would alone may just have been unlucky.
constexpr double unhindered_ratio = 1.5;
// A longer latency is a queue's, however steady it is.
constexpr Micros longest_unqueued = 30 * millisecond;
constexpr double requests_remembered = 16;
constexpr std::size_t most_owns = 1 << 16;
// Bounds the work where a great many complete at once.
constexpr int most_candidates = 32;

}  // namespace

void OwnTimes::add(Operation operation, std::uint64_t bytes, const OriginRef& origin, Span in_disk,
                   Micros gap, double unloaded) {
    const Micros latency = in_disk.length();
    if (latency < shortest_matched || operation > Operation::flush) return;
    Kind& kind = kinds_[static_cast<std::size_t>(operation) * Speed::sizes + Speed::size_class(bytes)];
    const Micros latency_change = std::abs(latency - std::exchange(kind.latency, latency));
    const Micros gap_change = std::abs(gap - std::exchange(kind.gap, gap));
    // Behind a queue, the time since the last completion is the request's service, and its latency varies
    // more than that. Side by side, it is the other way round.
    const bool unhindered = static_cast<double>(latency) <= unhindered_ratio * unloaded;
    const bool unqueued = unloaded > 0 ? unhindered : 2 * latency_change < gap_change;
    kind.unqueued += ((unqueued ? 1 : 0) - kind.unqueued) / requests_remembered;

    const bool all_own = unhindered || (kind.unqueued > 0.5 && latency <= longest_unqueued);
    const Micros own = all_own ? latency : static_cast<Micros>(unloaded);
    // Also if none is its own, or a wait for it would be matched with another.
    owns_.push_back({in_disk.from, {in_disk.to - own, in_disk.to}, origin});
    if (owns_.size() > most_owns) owns_.pop_front();
}

void OwnTimes::forget_before(Micros time) {
    while (!owns_.empty() && owns_.front().span.to < time) owns_.pop_front();
}

const OwnTimes::Own* OwnTimes::awaited_in(Span wait) const {
    if (wait.length() < shortest_matched) return nullptr;
    const Own* best = nullptr;
    Micros least = shortest_matched;
    auto own = std::ranges::upper_bound(owns_, wait.to, {}, [](const Own& each) { return each.span.to; });
    for (int looked = 0; own != owns_.begin() && looked < most_candidates; ++looked) {
        const Micros late = wait.to - (--own)->span.to;
        if (late > waking_delay) break;
        const Micros misfit = late + std::abs(own->issued - wait.from);
        if (misfit > least) continue;
        // Between two that fit alike, nothing tells.
        const bool tie = misfit == least && (best == nullptr || best->origin->key != own->origin->key);
        least = misfit;
        best = tie ? nullptr : &*own;
    }
    return best;
}

}  // namespace wbt
