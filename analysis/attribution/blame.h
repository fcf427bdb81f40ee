#pragma once

#include <algorithm>
#include <cstdint>
#include <string_view>
#include <vector>

#include "analysis/base/units.h"
#include "analysis/trace/entities.h"

namespace wbt {

struct Span {
    Micros from = 0;
    Micros to = 0;

    Micros length() const { return to - from; }
    bool empty() const { return to <= from; }
    Span within(Span other) const { return {std::max(from, other.from), std::min(to, other.to)}; }
};

// A write and the flush that pays for it move the same bytes, so the two are counted apart.
struct Volume {
    double transferred = 0;
    double flushed = 0;

    Volume operator*(double scale) const { return {transferred * scale, flushed * scale}; }
    operator double() const { return std::max(transferred, flushed); }
};

struct Share {
    OriginRef origin;
    double micros = 0;
    Volume bytes;
    bool own = false;
    std::uint64_t key = 0;
};

// Time by origin. Past its capacity the smallest shares lose their file, and then their process, so
// the total is always kept.
class Blame {
  public:
    Blame() = default;
    explicit Blame(std::size_t capacity) : capacity_(capacity) {}

    void add(const OriginRef& origin, double micros, Volume bytes = {}, bool own = false);
    void add(const Blame& other, double scale = 1);
    // Lowers the capacity, and gives back the memory.
    void shrink(std::size_t capacity);
    void clear() { shares_.clear(); }

    const std::vector<Share>& shares() const { return shares_; }
    double total() const;

  private:
    void insert(const OriginRef& origin, double micros, Volume bytes, bool own);
    void fold_smallest(bool keep_process);

    std::size_t capacity_ = 64;
    std::vector<Share> shares_;
};

// An origin that names no process and no file.
OriginRef bare_origin(Cause cause, std::string_view detail);

}  // namespace wbt
