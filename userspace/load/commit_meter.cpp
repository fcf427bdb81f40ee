#include "userspace/load/commit_meter.h"

#include <algorithm>

namespace wbt::load {
namespace {

constexpr double ns_per_ms = 1e6;

void raise_to(std::atomic<std::int64_t>& highest, std::int64_t value) {
    std::int64_t seen = highest.load(std::memory_order_relaxed);
    while (seen < value && !highest.compare_exchange_weak(seen, value)) {
    }
}

}  // namespace

void CommitMeter::completed(std::int64_t latency_ns, std::int64_t lag_ns, bool late) {
    const double ms = static_cast<double>(latency_ns) / ns_per_ms;
    sum_ms_ += ms;
    sum_squares_ms_ += ms * ms;
    raise_to(max_ns_, latency_ns);
    lag_ns_ += lag_ns;
    if (late) ++late_;
    ++buckets_[Histogram::bucket_of(latency_ns)];
    raise_to(peak_ns_, latency_ns);
    total_ns_ += latency_ns;
    ++total_count_;
}

std::optional<std::int64_t> CommitMeter::oldest_waiting_ns(int clients, std::int64_t now_ns) const {
    std::optional<std::int64_t> oldest;
    for (int client = 0; client < clients; ++client) {
        const std::int64_t due = due_ns_[client].value.load(std::memory_order_relaxed);
        if (due != 0 && due <= now_ns) oldest = std::max(oldest.value_or(0), now_ns - due);
    }
    return oldest;
}

// A transaction that completes during this call may leave its sums in this sample and its count in
// the next. Totals over a run stay exact.
Histogram CommitMeter::take_histogram() {
    Histogram histogram;
    for (std::uint32_t index = 0; index < buckets_.size(); ++index) {
        if (buckets_[index].load(std::memory_order_relaxed) == 0) continue;
        histogram.buckets.push_back({index, buckets_[index].exchange(0)});
        histogram.count += histogram.buckets.back().count;
    }
    if (histogram.count == 0) return histogram;
    histogram.sum_ms = sum_ms_.exchange(0);
    histogram.sum_squares_ms = sum_squares_ms_.exchange(0);
    const std::int64_t max_ns = max_ns_.exchange(0);
    const std::uint32_t top = histogram.buckets.back().index;
    histogram.max_ms = Histogram::bucket_of(max_ns) >= top ? static_cast<double>(max_ns) / ns_per_ms
                                                           : Histogram::middle_ms(top);
    return histogram;
}

LoadSample CommitMeter::take_sample(const ClientOptions& clients, std::int64_t now_ns) {
    LoadSample sample{.histogram = take_histogram()};
    sample.transactions = static_cast<double>(sample.histogram.count);
    if (clients.rate > 0 && sample.transactions > 0) {
        sample.lag_ms = static_cast<double>(lag_ns_.exchange(0)) / ns_per_ms / sample.transactions;
    }
    if (clients.latency_limit > 0) {
        sample.late = late_.exchange(0);
        if (clients.rate > 0) sample.skipped = skipped_.exchange(0);
    }
    if (const auto age = oldest_waiting_ns(clients.count, now_ns)) {
        sample.oldest_waiting_ms = static_cast<double>(*age) / ns_per_ms;
    }
    return sample;
}

}  // namespace wbt::load
