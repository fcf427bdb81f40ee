// How much a disk has lately read and written, and for whom.
#pragma once

#include <deque>
#include <vector>

#include "analysis/attribution/blame.h"

namespace wbt {

// What a cap can count.
struct Usage {
    double bytes = 0;
    double requests = 0;

    Usage operator+(Usage other) const { return {bytes + other.bytes, requests + other.requests}; }
    Usage operator-(Usage other) const { return {bytes - other.bytes, requests - other.requests}; }
    Usage operator/(double by) const { return {bytes / by, requests / by}; }
};
using Currency = double Usage::*;

class Spending {
  public:
    struct Mark {
        Micros time = 0;
        Usage before;            // all that was spent before it
        bool from_rest = false;  // the disk was empty
        bool exhausted = false;  // the disk had just been holding requests back
    };

    void add(Micros time, const OriginRef& origin, Usage usage);
    // Marks come in order of time, and most are dropped.
    void mark(const Mark& mark);

    const std::deque<Mark>& marks() const { return marks_; }
    // By the requests that were taken up in `span`, to within a mark. `total` is all so far.
    Usage within(Span span, Usage total) const;
    // Of a longer span than is remembered, the latest requests stand for all.
    Debts spenders(Span span, Currency currency) const;

  private:
    struct Entry {
        Micros time = 0;
        OriginRef origin;
        Usage usage;
    };

    std::deque<Mark> marks_;
    std::vector<Entry> ring_;
    std::size_t newest_ = 0;
};

}  // namespace wbt
