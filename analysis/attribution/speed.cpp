#include "analysis/attribution/speed.h"

#include <cmath>
#include <utility>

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

// Doubles in 10 s of slow requests.
double crept(double cost, double micros) {
    return cost * std::exp2(std::min(micros / (10 * second), 1.0));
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
    double& cost = known_[static_cast<std::size_t>(operation)][size_class(bytes)].cost;
    const double seen = std::max(micros, 0.1) / billed_bytes(bytes);
    // One freeze must not teach us that the disk is slow. Slowdown undoes what a lasting one teaches.
    if (cost == 0) {
        cost = std::min(seen, 8 * expected(operation, bytes) / billed_bytes(bytes));
    } else if (!explained && is_small(operation, bytes)) {
        // Nobody's small requests are to blame for a disk that has turned slow, so that takes a while.
        cost = std::min(seen, crept(cost, micros));
    } else {
        cost += (std::min(seen, 3 * cost) - cost) / 4;
    }
}

void Speed::set_back_to(const Speed& earlier) {
    const auto later = std::exchange(known_, earlier.known_);
    unloaded_ = earlier.unloaded_;
    for (std::size_t row = 0; row < operations; ++row) {
        for (std::size_t size = 0; size < sizes; ++size)
            known_[row][size].brisk_cost = later[row][size].brisk_cost;
    }
}

void Speed::learn_brisk(Operation operation, std::uint64_t bytes, double micros) {
    double& cost = known_[static_cast<std::size_t>(operation)][size_class(bytes)].brisk_cost;
    const double billed = billed_bytes(bytes);
    const double seen = std::max(micros, 0.1) / billed;
    if (cost == 0) {
        const double bound = brisk(operation, bytes);
        cost = is_held(micros, bound) ? bound / billed : seen;
    } else if (is_held(micros, cost * billed)) {
        cost = std::min(seen, crept(cost, micros));
    } else {
        cost += (seen - cost) / (seen < cost ? 4 : 64);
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
