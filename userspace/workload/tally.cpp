#include "userspace/workload/tally.h"

#include <algorithm>

#include "analysis/stats/welch.h"

namespace wbt::workload {

void Tally::add(std::int64_t from_ns, std::int64_t to_ns, std::int64_t length_ns) {
    constexpr std::int64_t second_ns = second * 1000;
    to_ns = std::max(to_ns, from_ns + 1);
    if (to_ns <= 0 || from_ns >= length_ns) return;
    const auto whole_ns = static_cast<double>(to_ns - from_ns);
    for (std::int64_t at = std::max<std::int64_t>(from_ns, 0); at < std::min(to_ns, length_ns);) {
        const auto index = static_cast<std::size_t>(at / second_ns);
        const std::int64_t next = std::min({(at / second_ns + 1) * second_ns, to_ns, length_ns});
        const double part = static_cast<double>(next - at) / whole_ns;
        at = next;
        operations += part;
        if (index < most_seconds) of_seconds[index] += static_cast<float>(part);
    }
    const double ms = whole_ns / 1e6;
    ++counts[Histogram::bucket_of(to_ns - from_ns)];
    sum_ms += ms;
    sum_squares_ms += ms * ms;
    max_ms = std::max(max_ms, ms);
}

JobResult result_of(const std::vector<const Tally*>& copies, std::uint64_t block_bytes, Micros length) {
    Histogram latency;
    double operations = 0;
    std::vector<double> rates(std::min<std::size_t>(length / second, Tally::most_seconds));
    for (const Tally* tally : copies) {
        Histogram own{
            .sum_ms = tally->sum_ms, .sum_squares_ms = tally->sum_squares_ms, .max_ms = tally->max_ms};
        for (std::uint32_t bucket = 0; bucket < Histogram::bucket_limit; ++bucket) {
            if (tally->counts[bucket] > 0) own.buckets.push_back({bucket, tally->counts[bucket]});
            own.count += tally->counts[bucket];
        }
        latency.merge(own);
        operations += tally->operations;
        for (std::size_t at = 0; at < rates.size(); ++at) rates[at] += tally->of_seconds[at];
    }
    const double per_s = operations / to_seconds(length);
    return {.per_s = per_s,
            .bytes_per_s = per_s * static_cast<double>(block_bytes),
            .variation = variation_of(rates),
            .latency = latency_of(latency)};
}

}  // namespace wbt::workload
