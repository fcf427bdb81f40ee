#pragma once

#include <algorithm>
#include <cstdint>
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
    void operator+=(const Volume& more) { transferred += more.transferred, flushed += more.flushed; }
    double moved() const { return std::max(transferred, flushed); }
};

// How some work is related to the thread that waits for it.
struct Kin {
    bool own = false;      // it is its process's
    bool sibling = false;  // but another thread's, at other work (rule 11)
};
Kin kin_of(const Site& site, const Origin& origin);

struct Share {
    OriginRef origin;
    double amount = 0;  // in the unit of its list
    Volume bytes;
    bool own = false, sibling = false;
    std::uint64_t key = 0;

    Kin kin() const { return {own, sibling}; }
};

// Amounts by origin. Past its capacity the smallest shares of each job become one, for their files'
// common directory. Then they lose their thread, and then their process, so the total is always kept.
class ShareList {
  public:
    ShareList() = default;
    explicit ShareList(std::size_t capacity) : capacity_(capacity) {}

    void add(const OriginRef& origin, double amount, Volume bytes = {}, Kin kin = {});
    // `scale` turns the other's unit into ours.
    void add(const ShareList& other, double scale);
    // Divides `amount` as `weights` are divided, and marks those shares as inferred.
    void add_inferred(const ShareList& weights, double amount);
    // Lowers the capacity, and gives back the memory.
    void shrink(std::size_t capacity);
    // Does the same to the shares under `amount`.
    void fold_below(double amount);
    void clear() { shares_.clear(); }

    const std::vector<Share>& shares() const { return shares_; }
    double total() const;

  private:
    enum class Keep : std::uint8_t { nobody, process, work };

    void insert(const OriginRef& origin, double amount, Volume bytes, Kin kin);
    void fold_after(std::size_t kept, Keep keep);

    std::size_t capacity_ = 64;
    std::vector<Share> shares_;
};

template <class Unit>
struct Shares : ShareList {
    using ShareList::add;
    using ShareList::ShareList;
    void add(const Shares& other) { add(other, 1); }
};

using Blame = Shares<struct InMicros>;
using Debts = Shares<struct InBytes>;
using Mix = Shares<struct InFractions>;  // they add up to 1, and their bytes are per microsecond
using Votes = Shares<struct InWeightedMicros>;

}  // namespace wbt
