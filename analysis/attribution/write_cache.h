#pragma once

#include <deque>

#include "analysis/attribution/blame.h"

namespace wbt {

// Whose bytes a disk has taken but not yet been told to flush. They pay for the next flush (rule 4).
class WriteCache {
  public:
    void add(Micros issued, const OriginRef& origin, std::uint64_t bytes);

    // Removes the writes that a flush issued at that time covers.
    Debts flush(Micros issued);

  private:
    struct Write {
        Micros issued;
        OriginRef origin;
        std::uint64_t bytes;
    };

    std::deque<Write> recent_;
    // Older ones, summed. A cache empties by itself too, so the oldest are forgotten in turn.
    Debts settled_, fading_;
    Micros settled_since_ = 0;
};

}  // namespace wbt
