// When transactions arrive and which pages they touch. Both depend on the seed alone, not on which
// client runs a transaction or how long the disk takes.
#pragma once

#include <cstdint>
#include <mutex>
#include <vector>

#include <limits>
#include "userspace/load/options.h"

namespace wbt::load {

// SplitMix64. Unlike the standard engines it costs nothing to seed, so each transaction can have a
// stream of its own, and unlike the standard distributions it gives the same load on every platform.
class Random {
  public:
    using result_type = std::uint64_t;
    static constexpr result_type min() { return 0; }
    static constexpr result_type max() { return std::numeric_limits<result_type>::max(); }

    Random(std::uint64_t seed, std::uint64_t stream) : state_(mix(mix(seed) + stream)) {}

    result_type operator()() { return mix(state_ += 0x9e3779b97f4a7c15); }

    // In [0, 1).
    double fraction() { return static_cast<double>((*this)() >> 11) * 0x1p-53; }

  private:
    static std::uint64_t mix(std::uint64_t bits) {
        bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
        bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
        return bits ^ (bits >> 31);
    }

    std::uint64_t state_;
};

// Transactions use the streams from 0 up.
constexpr std::uint64_t arrival_stream = Random::max();
constexpr std::uint64_t checkpoint_stream = Random::max() - 1;

struct Arrival {
    std::uint64_t number = 0;
    std::int64_t offset_ns = 0;  // from the start of the load; 0 without a rate
};

// One Poisson process that all clients draw from.
class Arrivals {
  public:
    Arrivals(double rate, std::uint64_t seed) : rate_(rate), random_(seed, arrival_stream) {}

    Arrival next();

  private:
    std::mutex mutex_;
    double rate_;
    Random random_;
    std::uint64_t number_ = 0;
    double offset_s_ = 0;
};

class PageChooser {
  public:
    explicit PageChooser(const LoadOptions& options);

    // Replaces the content of `pages`.
    void choose(std::uint64_t transaction, std::vector<std::uint64_t>& pages) const;

  private:
    std::uint64_t skewed_page(double fraction) const;

    ClientOptions clients_;
    std::uint64_t seed_;
    std::uint64_t page_count_;
};

}  // namespace wbt::load
