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
    // A longer one tends to end the rest, and is then counted for itself.
    constexpr Micros longest_untimed = 50 * millisecond;
    if (call.length() >= longest_untimed) return 0;
    for (auto sample = samples_.rbegin(); sample != samples_.rend() && call.to <= sample->span.to; ++sample) {
        if (call.to > sample->span.from) return sample->weight;
    }
    return 0;
}

}  // namespace wbt
