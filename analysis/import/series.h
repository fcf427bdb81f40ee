// Turns single latencies into one sample a second.
#pragma once

#include <array>
#include <cstdint>
#include <limits>
#include <map>
#include <optional>
#include <vector>

#include "analysis/import/import.h"

namespace wbt {

// A longer silence separates two runs.
constexpr Micros longest_stall = 3600 * second;

// Eight days of seconds. It bounds what a few lines with scattered times can make us fill in.
constexpr std::size_t most_samples = 8 * 86400;

Failure too_many_samples(const std::string& file);

// The median distance between neighbours in a sorted list, repeats aside.
std::optional<Micros> typical_step(const std::vector<Micros>& times);

class LatencySeries {
  public:
    // `end` is when the transaction ended. Any order will do; time order is fastest.
    void add(Micros end, std::int64_t nanoseconds);
    void add_lag(Micros end, Micros lag);
    void add_failed(Micros end);
    void add_skipped(Micros end);

    bool overfull() const { return seconds_.size() > most_samples; }

    // Appends a copy of `model` with its samples for each run.
    Result<void> finish(const LoadRun& model, std::vector<LoadRun>& runs);

  private:
    struct Second {
        Histogram histogram;
        std::uint64_t failed = 0, skipped = 0, lags = 0;
        double lag_ms = 0;
        Micros first_start = std::numeric_limits<Micros>::max();
        Micros last_end = 0;
    };

    Second& second_of(Micros end);
    void count(std::uint32_t bucket, std::uint64_t times);
    void flush_counts();
    bool is_sparse() const;
    LoadSample take_sample(Micros start, Second& slot) const;

    std::map<Micros, Second> seconds_;  // by start
    bool has_skipped_ = false;
    // The current second's counts are dense, since a search for each transaction's bucket costs more than
    // parsing its line.
    Second* current_ = nullptr;
    Micros current_start_ = 0;
    std::array<std::uint64_t, Histogram::bucket_limit> counts_{};
    std::uint32_t lowest_ = Histogram::bucket_limit, highest_ = 0;  // the buckets in use
};

}  // namespace wbt
