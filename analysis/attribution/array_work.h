// Whose requests a RAID layer was preparing while its disks stood idle. RAID 5 does that on one thread, which
// can be slower than they are.
#pragma once

#include <deque>

#include "analysis/attribution/blame.h"
#include "analysis/trace/event.h"

namespace wbt {

class ArrayWork {
  public:
    // Of any of the array's disks.
    void add(const Request& request);
    void forget_before(Micros time);

    // Adds as much of `idle` as the work during `span` explains to `blame`, and returns the rest.
    Micros explain(Span span, Micros idle, Blame& blame) const;

  private:
    struct Preparation {
        Span span;
        Micros completed = 0;
        OriginRef origin;
    };

    std::deque<Preparation> preparations_;  // in order of completion
};

}  // namespace wbt
