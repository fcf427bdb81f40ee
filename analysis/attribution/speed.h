#pragma once

#include <array>
#include <cstdint>

#include "analysis/trace/event.h"

namespace wbt {

// What one disk has lately needed for a request of each kind and size, in microseconds. The size of a
// flush is the bytes written since the last one.
class Speed {
  public:
    double expected(Operation operation, std::uint64_t bytes) const;
    void learn(Operation operation, std::uint64_t bytes, double micros, bool explained);

    // The latency of a small request that has the disk to itself; 0 until one has been seen.
    double unloaded(Operation operation) const { return unloaded_[static_cast<std::size_t>(operation)]; }
    void learn_unloaded(Operation operation, std::uint64_t bytes, double micros);

  private:
    static constexpr std::size_t operations = static_cast<std::size_t>(Operation::other) + 1;
    static constexpr std::size_t sizes = 32;  // powers of two from 4 KiB

    // Per byte of `billed_bytes`; 0 where nothing has been seen.
    std::array<std::array<double, sizes>, operations> cost_{};
    std::array<double, operations> unloaded_{};
};

}  // namespace wbt
