#pragma once

#include <cstdint>
#include <vector>

namespace wbt {

// Latencies in nanoseconds. Count, mean, deviation and maximum are exact; quantiles are within 1.6%.
struct Histogram {
    struct Bucket {
        std::uint32_t index = 0;
        std::uint64_t count = 0;
        bool operator==(const Bucket&) const = default;
    };

    // 32 buckets for each power of two.
    static constexpr std::uint32_t bucket_limit = 1920;
    static std::uint32_t bucket_of(std::int64_t nanoseconds);
    static double middle_ms(std::uint32_t bucket);

    std::vector<Bucket> buckets;  // the non-empty ones, in order
    std::uint64_t count = 0;
    double sum_ms = 0;
    double sum_squares_ms = 0;
    double max_ms = 0;

    void add(std::int64_t nanoseconds);
    void merge(const Histogram& other);

    // These are 0 when the histogram is empty.
    double mean_ms() const;
    double stddev_ms() const;
    double quantile_ms(double fraction) const;

    bool operator==(const Histogram&) const = default;
};

}  // namespace wbt
