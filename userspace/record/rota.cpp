#include "userspace/record/rota.h"

#include <algorithm>
#include <utility>

namespace wbt {
namespace {

// Microseconds of CPU time, in the kernel and here, as tests/bench/cost.py shows them.
constexpr double micros_per_switch = 0.7, micros_per_record = 2.5;
// Of all CPUs. Resting has a price too, so hooks that cost less stay on.
constexpr double affordable_share = 0.006;
// A program's start is no load.
constexpr double tolerated_micros_per_cpu = 2 * millisecond;

// What is usual takes a few samples to learn, so the first rests are short.
constexpr int short_rests = 5;
constexpr Micros shortest_rest = 200 * millisecond, longest_rest = 4 * second;

}  // namespace

void Rota::charge(Micros now, std::uint64_t switches, std::uint64_t records) {
    const double cost =
        micros_per_switch * static_cast<double>(switches) + micros_per_record * static_cast<double>(records);
    const auto elapsed = static_cast<double>(now - std::exchange(charged_at_, now));
    debt_ = std::max(debt_ + cost - affordable_share * cpus_ * elapsed, 0.0);
    if (debt_ == 0 && now - awake_since_ > longest_rest) rests_ = 0;
}

std::optional<Micros> Rota::rest(Micros now) {
    if (now - awake_since_ < sample || debt_ < tolerated_micros_per_cpu * cpus_) return std::nullopt;
    rests_ = std::min(rests_ + 1, 2 * short_rests);
    return now + std::min(shortest_rest << std::max(rests_ - short_rests, 0), longest_rest);
}

}  // namespace wbt
