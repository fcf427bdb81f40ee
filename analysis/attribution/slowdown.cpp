#include "analysis/attribution/slowdown.h"

#include <cmath>

namespace wbt {
namespace {

constexpr Micros review_period = 200 * millisecond;
// A kind has a past after a second of use, which a cap's burst does not give it.
constexpr int reviews_to_know = 5;
constexpr int reviews_remembered = 32;

// Requests of one kind differ twofold in size, and a busy host adds up to this much to any.
constexpr double slow_ratio = 2.5;
constexpr double usual_ratio = 1.5;
constexpr double host_delay = 200;
// More than a seek, so another pattern of access does not explain it.
constexpr double longest_seek = 15.0 * millisecond;
// A disk that delivers this much more than it did is busy, not slow.
constexpr double heavier_load = 1.5;
// What a kind takes under such a load is not its past, unless the load stays for a minute.
constexpr int reviews_to_accept_load = 300;

// Each slow review counts for the doublings that it shows, so a mild slowdown must last longer to be
// believed: 8 times for 3 reviews, 2.5 times for 7. One freeze spoils two reviews at most.
constexpr double most_evidence_of_review = 3;
constexpr double evidence_to_hold = 9;
// A volume can be changed for a slower one on purpose.
constexpr Micros new_normal_after = 3600 * second;

}  // namespace

void Slowdown::add(const Sample& sample) {
    if (sample.operation > Operation::flush) return;
    const std::size_t row = sample.fua ? 3 : static_cast<std::size_t>(sample.operation);
    const std::size_t index = row * Speed::sizes + Speed::size_class(sample.bytes);
    const double bytes = Speed::billed_bytes(sample.bytes);
    Kind& kind = kinds_[index];
    if (kind.samples++ == 0) seen_.push_back(index);
    if (kind.samples == 1 || sample.latency < kind.seen.latency * bytes)
        kind.seen.latency = sample.latency / bytes;
    kind.seen.service += sample.service;
    kind.bytes += bytes;
    kind.alone += sample.alone;
    if (sample.operation != Operation::flush) usage_ = usage_ + Usage{bytes, 1};
}

// A deeper queue raises only the latency, and a shallower one only the time between completions.
double Slowdown::Kind::ratio() const {
    const double by_latency = seen.latency / usual.latency;
    return alone * 2 > samples ? by_latency : std::min(by_latency, seen.service / bytes / usual.service);
}

bool Slowdown::Kind::is_heavier(Usage load) const {
    return load.bytes > heavier_load * usual_load.bytes || load.requests > heavier_load * usual_load.requests;
}

void Slowdown::Kind::learn(Usage load) {
    const bool crowded = reviews >= reviews_to_know && is_heavier(load) && ratio() >= usual_ratio;
    crowded_reviews = crowded ? crowded_reviews + 1 : 0;
    if (crowded_reviews > reviews_to_accept_load) reviews = 0;
    if (crowded && reviews > 0) return;
    reviews = std::min(reviews + 1, reviews_remembered);
    // Clipped, so that a freeze does not become the past.
    const auto follow = [&](double& known, double now) {
        known += ((reviews > 1 ? std::min(now, usual_ratio * known) : now) - known) / reviews;
    };
    follow(usual.service, std::max(seen.service, 1.0) / bytes);
    follow(usual.latency, std::max(seen.latency, samples / bytes));
    usual_load = usual_load + (load - usual_load) / reviews;
}

// How many times slower the disk was in this period: 1 if it was not, and 0 if nothing tells.
double Slowdown::factor_at(Usage load) const {
    double slow = 0, far_too_slow = 0;
    bool usual = false;
    for (const std::size_t index : seen_) {
        const Kind& kind = kinds_[index];
        if (kind.reviews < reviews_to_know) continue;
        const double ratio = kind.ratio();
        const double size = kind.bytes / kind.samples;
        const double added =
            std::min(kind.seen.latency * size, kind.seen.service / kind.samples) * (1 - 1 / ratio);
        usual |= ratio < usual_ratio;
        if (ratio < slow_ratio || added < host_delay || kind.is_heavier(load)) continue;
        slow = std::max(slow, ratio);
        if (added > longest_seek && size <= 64 * kib) far_too_slow = ratio;
    }
    // One kind that is as quick as ever shows that the requests have changed, and not the disk.
    if (!usual || (holds() && slow > 0)) return slow;
    return std::max(far_too_slow, 1.0);
}

void Slowdown::weigh(Micros now, Speed& speed) {
    const Usage load = usage_ / static_cast<double>(std::max(now - last_review_, review_period));
    if (const double factor = factor_at(load); factor > 1) {
        // It began within this period or the last.
        if (!slow_since_) speed.set_back_to(earlier_[0] = earlier_[1]);
        slow_since_ = slow_since_.value_or(now);
        evidence_ += std::min(std::log2(factor), most_evidence_of_review);
        holds_ = evidence_ >= evidence_to_hold;
    } else if (factor > 0 || (!holds_ && --evidence_ <= 0)) {
        dismiss();
    }
    const bool accepted = slow_since_ && now - *slow_since_ > new_normal_after;
    if (accepted) dismiss();

    for (const std::size_t index : seen_) {
        Kind& kind = kinds_[index];
        if (!slow_since_) kind.learn(load);
        kind = {kind.usual, kind.usual_load, kind.reviews, kind.crowded_reviews};
    }
    if (accepted) {
        kinds_ = {};
        speed = {};
    }
    earlier_ = {speed, earlier_[0]};
    seen_.clear();
    usage_ = {};
    last_review_ = now;
    next_review_ = now + review_period;
}

void Slowdown::dismiss() {
    slow_since_.reset();
    evidence_ = 0;
    holds_ = false;
}

}  // namespace wbt
