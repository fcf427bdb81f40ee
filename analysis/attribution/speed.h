#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>

#include "analysis/trace/event.h"

namespace wbt {

// What one disk has lately needed for a request of each kind and size, in microseconds. The size of a
// flush is the bytes written since the last one.
class Speed {
  public:
    static constexpr std::size_t sizes = 32;  // powers of two from 4 KiB

    static double billed_bytes(std::uint64_t bytes) {
        return static_cast<double>(std::max(bytes, smallest_size));
    }
    static std::size_t size_class(std::uint64_t bytes) {
        return std::min<std::size_t>(std::bit_width(std::max(bytes, smallest_size) / smallest_size) - 1,
                                     sizes - 1);
    }

    double expected(Operation operation, std::uint64_t bytes) const;
    void learn(Operation operation, std::uint64_t bytes, double micros, bool explained);
    // Forgets all that was learnt since then, except how brisk the disk can be.
    void set_back_to(const Speed& earlier);

    // Like `expected`, but it hardly follows a disk that holds requests back.
    double brisk(Operation operation, std::uint64_t bytes) const;
    void learn_brisk(Operation operation, std::uint64_t bytes, double micros);
    static bool is_held(double micros, double brisk);

    // The latency of a small request that has the disk to itself; 0 until one has been seen.
    double unloaded(Operation operation) const { return unloaded_[static_cast<std::size_t>(operation)]; }
    // The same for a request of about this size.
    double unloaded(Operation operation, std::uint64_t bytes) const {
        return known_[static_cast<std::size_t>(operation)][size_class(bytes)].unloaded;
    }
    void learn_unloaded(Operation operation, std::uint64_t bytes, double micros);

  private:
    static constexpr std::size_t operations = static_cast<std::size_t>(Operation::other) + 1;
    static constexpr std::uint64_t smallest_size = 4 * kib;

    // 0 where nothing has been seen.
    struct Known {
        double cost = 0, brisk_cost = 0;  // per billed byte
        double unloaded = 0;
    };

    std::array<std::array<Known, sizes>, operations> known_{};
    std::array<double, operations> unloaded_{};
};

}  // namespace wbt
