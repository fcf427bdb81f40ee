#include "analysis/stats/histogram.h"

#include <algorithm>
#include <bit>
#include <cmath>

namespace wbt {
namespace {

constexpr int sub_bits = 5;
constexpr std::uint32_t sub_buckets = 1U << sub_bits;

void add_to_bucket(std::vector<Histogram::Bucket>& buckets, std::uint32_t index, std::uint64_t count) {
    auto at = std::ranges::lower_bound(buckets, index, {}, &Histogram::Bucket::index);
    if (at == buckets.end() || at->index != index) at = buckets.insert(at, {index, 0});
    at->count += count;
}

}  // namespace

std::uint32_t Histogram::bucket_of(std::int64_t nanoseconds) {
    const auto value = static_cast<std::uint64_t>(std::max<std::int64_t>(nanoseconds, 0));
    const int shift = std::max(static_cast<int>(std::bit_width(value)) - sub_bits - 1, 0);
    return shift * sub_buckets + static_cast<std::uint32_t>(value >> shift);
}

double Histogram::middle_ms(std::uint32_t bucket) {
    const int shift = std::max(static_cast<int>(bucket / sub_buckets) - 1, 0);
    const double lowest = bucket - shift * sub_buckets;
    return std::ldexp(shift == 0 ? lowest : lowest + 0.5, shift) / 1e6;
}

void Histogram::add(std::int64_t nanoseconds) {
    add_to_bucket(buckets, bucket_of(nanoseconds), 1);
    const double ms = static_cast<double>(nanoseconds) / 1e6;
    ++count;
    sum_ms += ms;
    sum_squares_ms += ms * ms;
    max_ms = std::max(max_ms, ms);
}

void Histogram::merge(const Histogram& other) {
    for (const Bucket& bucket : other.buckets) add_to_bucket(buckets, bucket.index, bucket.count);
    count += other.count;
    sum_ms += other.sum_ms;
    sum_squares_ms += other.sum_squares_ms;
    max_ms = std::max(max_ms, other.max_ms);
}

double Histogram::mean_ms() const {
    return count == 0 ? 0 : sum_ms / static_cast<double>(count);
}

double Histogram::stddev_ms() const {
    if (count == 0) return 0;
    return std::sqrt(std::max(sum_squares_ms / static_cast<double>(count) - mean_ms() * mean_ms(), 0.0));
}

double Histogram::quantile_ms(double fraction) const {
    const double rank = std::ceil(fraction * static_cast<double>(count));
    if (rank >= static_cast<double>(count)) return max_ms;
    double seen = 0;
    for (const Bucket& bucket : buckets) {
        seen += static_cast<double>(bucket.count);
        if (seen >= rank) return std::min(middle_ms(bucket.index), max_ms);
    }
    return max_ms;
}

}  // namespace wbt
