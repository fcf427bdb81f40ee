// When transactions arrive and which pages they touch. Both depend on the seed alone, not on which
// client runs a transaction or how long the disk takes.
#pragma once

#include <cstdint>
#include <mutex>
#include <vector>

#include "userspace/load/options.h"
#include "userspace/load/random.h"

namespace wbt::load {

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
