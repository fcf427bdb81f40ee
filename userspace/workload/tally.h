// What a job's operations did between two moments.
#pragma once

#include <array>
#include <vector>

#include "analysis/import/import.h"

namespace wbt::workload {

// It holds no pointer, so it can lie in memory that processes share.
struct Tally {
    static constexpr std::size_t most_seconds = 86400;

    // Times count from the start of the measurement, which is `length` long. An operation across one of its
    // ends counts for its part within, and with all of its latency: a job that is starved has no other.
    void add(std::int64_t from_ns, std::int64_t to_ns, std::int64_t length_ns);

    double operations, sum_ms, sum_squares_ms, max_ms;
    std::array<std::uint64_t, Histogram::bucket_limit> counts;
    std::array<float, most_seconds> of_seconds;
};

// Of the copies of one job.
JobResult result_of(const std::vector<const Tally*>& copies, std::uint64_t block_bytes, Micros length);

}  // namespace wbt::workload
