#include "analysis/report/rests.h"

namespace wbt {

void RestSamples::add(const Rest& rest) {
    // A load is not the same for longer, and a call is closed well before so many more samples are taken.
    constexpr Micros longest_represented = 60 * second;
    constexpr std::size_t most_samples = 32;
    unsampled_ = std::min(unsampled_ + std::min(rest.duration, longest_represented), longest_represented);
    if (rest.sample <= 0) return;
    const double weight = to_seconds(std::exchange(unsampled_, 0)) / to_seconds(rest.sample);
    samples_.push_back({{rest.time, rest.time + std::min(rest.sample, second)}, weight});
    if (samples_.size() > most_samples) samples_.pop_front();
}

double RestSamples::weight_of(Span call) const {
    // Of one that began at rest, the cause was not seen.
    for (auto sample = samples_.rbegin(); sample != samples_.rend() && call.to <= sample->span.to; ++sample) {
        if (call.from < sample->span.from) continue;
        // The longer a call, the less often it fits. A long one tends to end a rest, and then counts itself.
        const double fitting = 1 - to_seconds(call.length()) / to_seconds(sample->span.length());
        return fitting > 0.5 ? sample->weight / fitting : 0;
    }
    return 0;
}

}  // namespace wbt
