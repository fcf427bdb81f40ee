// A line of numbers, as in pgbench's and fio's logs.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace wbt {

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

}  // namespace wbt
