#include "analysis/attribution/speed.h"

#include <algorithm>
#include <bit>
#include <cmath>

namespace wbt {
namespace {

constexpr std::uint64_t smallest_size = 4 * kib;

// For sizes not yet seen we assume a poor disk, so that ignorance never blames the device.
constexpr double poor_latency = 10.0 * millisecond;
constexpr double poor_micros_per_byte = static_cast<double>(second) / (20 * mib);

double billed_bytes(std::uint64_t bytes) {
    return static_cast<double>(std::max(bytes, smallest_size));
}

bool is_small(Operation operation, std::uint64_t bytes) {
    return bytes <= (operation == Operation::flush ? 256 : 64) * kib;
}

std::size_t size_class(std::uint64_t bytes) {
    return std::min<std::size_t>(std::bit_width(std::max(bytes, smallest_size) / smallest_size) - 1, 31);
}

}  // namespace

double Speed::expected(Operation operation, std::uint64_t bytes) const {
    const auto& costs = cost_[static_cast<std::size_t>(operation)];
    const std::size_t size = size_class(bytes);
    const double billed = billed_bytes(bytes);
    if (costs[size] > 0) return costs[size] * billed;

    const auto time_at = [&](std::size_t known) {
        return std::ldexp(costs[known] * smallest_size, static_cast<int>(known));
    };
    for (std::size_t smaller = size; smaller-- > 0;) {
        if (costs[smaller] == 0) continue;
        // Scaling up gives an upper bound. For a flush, whose cost is mostly fixed, it is a useless one.
        const double scaled = costs[smaller] * billed;
        return operation == Operation::flush
                   ? std::min(scaled, time_at(smaller) + billed * poor_micros_per_byte)
                   : scaled;
    }
    const double poor = poor_latency + billed * poor_micros_per_byte;
    for (std::size_t larger = size + 1; larger < sizes; ++larger) {
        if (costs[larger] > 0) return std::min(time_at(larger), poor);
    }
    return poor;
}

void Speed::learn(Operation operation, std::uint64_t bytes, double micros, bool explained) {
    double& cost = cost_[static_cast<std::size_t>(operation)][size_class(bytes)];
    const double seen = std::max(micros, 0.1) / billed_bytes(bytes);
    // One freeze must not teach us that the disk is slow; a lasting slowdown soon does.
    if (cost == 0) {
        cost = std::min(seen, 8 * expected(operation, bytes) / billed_bytes(bytes));
    } else if (!explained && is_small(operation, bytes)) {
        // Nobody's small requests are to blame for a disk that has turned slow, so that takes a while.
        cost = std::min(seen, cost * std::exp2(std::min(micros / (10 * second), 1.0)));
    } else {
        cost += (std::min(seen, 3 * cost) - cost) / 4;
    }
}

void Speed::learn_unloaded(Operation operation, std::uint64_t bytes, double micros) {
    if (!is_small(operation, bytes)) return;
    // It follows the low side: quickly down, slowly up.
    double& latency = unloaded_[static_cast<std::size_t>(operation)];
    if (latency == 0) {
        latency = micros;
    } else {
        latency = micros < latency ? (latency + micros) / 2 : std::min(micros, latency * 1.02);
    }
}

}  // namespace wbt
