#include "userspace/syncbench/results.h"

#include <cmath>

#include "analysis/stats/welch.h"

namespace wbt::syncbench {

void Timing::merge(const Timing& other) {
    latency.merge(other.latency);
    seconds += other.seconds;
}

Timing Row::total() const {
    Timing sum;
    for (const Timing& repeat : repeats) sum.merge(repeat);
    return sum;
}

std::vector<double> Row::rates() const {
    std::vector<double> rates;
    for (const Timing& repeat : repeats) rates.push_back(repeat.ops_per_s());
    return rates;
}

std::optional<double> Row::spread_percent() const {
    if (repeats.size() < 2) return std::nullopt;
    const auto moments = moments_of(rates());
    return 100 * std::sqrt(moments.variance) / moments.mean;
}

std::optional<double> Row::per_op(std::uint64_t DiskWork::*counter) const {
    if (!counted() || !measured()) return std::nullopt;
    return static_cast<double>((*work).*counter) / static_cast<double>(total().ops());
}

Latency supported_latency(const Histogram& histogram) {
    Latency latency;
    if (histogram.count == 0) return latency;
    latency.mean = histogram.mean_ms();
    latency.max = histogram.max_ms;
    if (histogram.count >= 2) latency.stddev = histogram.stddev_ms();
    if (histogram.count >= 5) latency.p50 = histogram.quantile_ms(0.5);
    if (histogram.count >= 100) latency.p99 = histogram.quantile_ms(0.99);
    if (histogram.count >= 1000) latency.p999 = histogram.quantile_ms(0.999);
    return latency;
}

}  // namespace wbt::syncbench
