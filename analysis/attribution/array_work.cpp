#include "analysis/attribution/array_work.h"

#include <utility>

namespace wbt {
namespace {

// No layer needs longer, so an array that is suspended is not put down to those whose bios wait in it.
constexpr double slowest_array_micros_per_byte = static_cast<double>(second) / (10 * mib);
// Less is the I/O path's own.
constexpr Micros shortest_preparation = 2 * millisecond;
constexpr Micros longest_winding_up = 100 * millisecond;
constexpr std::size_t most_preparations = 1 << 14;
// Bounds the work for one wait.
constexpr std::ptrdiff_t most_preparations_weighed = 256;

}  // namespace

void ArrayWork::add(const Request& request) {
    if (request.unfinished || request.counted > 0 || request.operation != Operation::write ||
        !request.limited_cgroup.empty())
        return;
    const auto micros =
        static_cast<Micros>(std::min(static_cast<double>(request.queued),
                                     static_cast<double>(request.bytes) * slowest_array_micros_per_byte));
    if (micros < shortest_preparation) return;
    const Micros issued = request.time - request.in_device;
    preparations_.push_back({{issued - micros, issued}, request.time, request.origin});
    if (preparations_.size() > most_preparations) preparations_.pop_front();
}

void ArrayWork::forget_before(Micros time) {
    while (!preparations_.empty() && preparations_.front().completed < time) preparations_.pop_front();
}

Micros ArrayWork::explain(Span span, Micros idle, Blame& blame) const {
    if (idle < shortest_preparation) return idle;
    Blame work;
    auto each =
        std::ranges::lower_bound(preparations_, span.from - longest_winding_up, {}, &Preparation::completed);
    const auto end = each + std::min(preparations_.end() - each, most_preparations_weighed);
    for (; each != end; ++each) {
        // The same thread goes through each page again when the request completes.
        const Span winding_up{each->completed,
                              each->completed + std::min(each->span.length(), longest_winding_up)};
        for (const Span busy : {each->span, winding_up})
            work.add(each->origin, static_cast<double>(busy.within(span).length()));
    }
    const Micros explained = std::min(idle, static_cast<Micros>(work.total()));
    blame.add_inferred(work, static_cast<double>(explained));
    return idle - explained;
}

}  // namespace wbt
