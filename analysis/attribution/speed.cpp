#include "analysis/attribution/speed.h"

#include <cmath>

namespace wbt {
namespace {

// For sizes not yet seen we assume a poor disk, so that ignorance never blames the device.
constexpr double poor_latency = 10.0 * millisecond;
constexpr double poor_micros_per_byte = static_cast<double>(second) / (20 * mib);

// Beyond the jitter of a request, and of the host that times it.
constexpr double held_ratio = 3;
constexpr double held_delay = 200;

bool is_small(Operation operation, std::uint64_t bytes) {
    return bytes <= (operation == Operation::flush ? 256 : 64) * kib;
}

// Quickly down, slowly up.
void follow_low_side(double& latency, double seen) {
    if (latency == 0) {
        latency = seen;
    } else {
        latency = seen < latency ? (latency + seen) / 2 : std::min(seen, latency * 1.02);
    }
}

}  // namespace

double Speed::expected(Operation operation, std::uint64_t bytes) const {
    const auto& costs = known_[static_cast<std::size_t>(operation)];
    const std::size_t size = size_class(bytes);
    const double billed = billed_bytes(bytes);
    if (costs[size].cost > 0) return costs[size].cost * billed;

    const auto time_at = [&](std::size_t known) {
        return std::ldexp(costs[known].cost * smallest_size, static_cast<int>(known));
    };
    for (std::size_t smaller = size; smaller-- > 0;) {
        if (costs[smaller].cost == 0) continue;
        // Scaling up gives an upper bound. For a flush, whose cost is mostly fixed, it is a useless one.
        const double scaled = costs[smaller].cost * billed;
        return operation == Operation::flush
                   ? std::min(scaled, time_at(smaller) + billed * poor_micros_per_byte)
                   : scaled;
    }
    const double poor = poor_latency + billed * poor_micros_per_byte;
    for (std::size_t larger = size + 1; larger < sizes; ++larger) {
        if (costs[larger].cost > 0) return std::min(time_at(larger), poor);
    }
    return poor;
}

void Speed::learn(Operation operation, std::uint64_t bytes, double micros, bool explained) {
    Known& known = known_[static_cast<std::size_t>(operation)][size_class(bytes)];
    double& cost = known.cost;
    const double seen = std::max(micros, 0.1) / billed_bytes(bytes);
    const auto creep = [&](double from) {
        return std::min(seen, from * std::exp2(std::min(micros / (10 * second), 1.0)));
    };
    // One freeze must not teach us that the disk is slow. Slowdown undoes what a lasting one teaches.
    if (cost == 0) {
        known.brisk_cost = cost = std::min(seen, 8 * expected(operation, bytes) / billed_bytes(bytes));
        return;
    }
    double& brisk = known.brisk_cost;
    brisk = is_held(micros, brisk * billed_bytes(bytes)) ? creep(brisk)
                                                         : brisk + (seen - brisk) / (seen < brisk ? 4 : 64);
    if (!explained && is_small(operation, bytes)) {
        // Nobody's small requests are to blame for a disk that has turned slow, so that takes a while.
        cost = creep(cost);
    } else {
        cost += (std::min(seen, 3 * cost) - cost) / 4;
    }
}

double Speed::brisk(Operation operation, std::uint64_t bytes) const {
    const auto& costs = known_[static_cast<std::size_t>(operation)];
    const std::size_t size = size_class(bytes);
    if (costs[size].brisk_cost > 0) return costs[size].brisk_cost * billed_bytes(bytes);
    double least = expected(operation, bytes);
    for (std::size_t larger = size + 1; larger < sizes; ++larger) {
        const double cost = costs[larger].brisk_cost;
        if (cost > 0) least = std::min(least, std::ldexp(cost * smallest_size, static_cast<int>(larger)));
    }
    return least;
}

bool Speed::is_held(double micros, double brisk) {
    return micros > held_ratio * brisk + held_delay;
}

void Speed::learn_unloaded(Operation operation, std::uint64_t bytes, double micros) {
    const auto row = static_cast<std::size_t>(operation);
    follow_low_side(known_[row][size_class(bytes)].unloaded, micros);
    if (is_small(operation, bytes)) follow_low_side(unloaded_[row], micros);
}

}  // namespace wbt
