// What the readers of logs with a row for each operation share.
#pragma once

#include <array>
#include <cstdint>
#include <limits>
#include <map>
#include <optional>
#include <vector>

#include <string_view>
#include "analysis/import/import.h"

namespace wbt {

// A line of numbers, as in pgbench's and fio's logs.
struct NumberRow {
    // The words that pgbench writes in place of a latency, and fio's hexadecimal priority.
    static constexpr double skipped = -1, failed = -2, priority = -3;

    std::array<double, 16> values;
    std::size_t size = 0;
    bool has_commas = false;

    // False when the line holds anything else, or too many.
    bool parse(std::string_view line);

    double operator[](std::size_t column) const { return values[column]; }
    std::int64_t integer(std::size_t column) const { return static_cast<std::int64_t>(values[column]); }
    bool within(std::size_t column, double least, double limit) const {
        return values[column] >= least && values[column] < limit;
    }
    bool is_unix_time(std::size_t column) const { return within(column, 1e8, 1e10); }
};

// A longer silence separates two runs.
constexpr Micros longest_stall = 3600 * second;

// Eight days of seconds. It bounds what a few lines with scattered times can make us fill in.
constexpr std::size_t most_samples = 8 * 86400;

Failure too_many_samples(const std::string& file);

// The median distance between neighbours in a sorted list, repeats aside.
std::optional<Micros> typical_step(const std::vector<Micros>& times);

// Turns single latencies into one sample a second.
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
