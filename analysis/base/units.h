#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "analysis/base/result.h"

namespace wbt {

// A duration, or a time on the trace's clock (CLOCK_MONOTONIC), in microseconds.
using Micros = std::int64_t;

constexpr Micros millisecond = 1000;
constexpr Micros second = 1000 * millisecond;
constexpr std::uint64_t kib = 1024;
constexpr std::uint64_t mib = 1024 * kib;
constexpr std::uint64_t gib = 1024 * mib;

constexpr double to_ms(Micros time) {
    return static_cast<double>(time) / millisecond;
}

constexpr double to_seconds(Micros time) {
    return static_cast<double>(time) / second;
}

// "250us", "10ms", "1.5s", "5min", "2h", "1d". A bare number is seconds, as in pgbench.
Result<Micros> parse_duration(std::string_view text);

// "8192", "256kB", "1MiB", "2G". Every unit is a power of 1024, as in postgresql.conf.
Result<std::uint64_t> parse_size(std::string_view text);

// Three significant digits: "0.42 ms", "88 ms", "1.21 s".
std::string format_ms(double ms);

// Three significant digits, or all of those before the point.
std::string figure_text(double value);

// "512 B", "8 KiB", "1.5 GiB".
std::string format_bytes(std::uint64_t bytes);

}  // namespace wbt
