// How much of a request's latency it would have needed alone, though others completed meanwhile. A disk may
// serve many at once, and then they did not delay it (rule 3).
#pragma once

#include <array>
#include <deque>

#include "analysis/attribution/blame.h"
#include "analysis/attribution/speed.h"

namespace wbt {

class OwnTimes {
  public:
    struct Own {
        Micros issued = 0;
        Span span;  // ends with the completion
        OriginRef origin;
    };

    // A request that shared the disk. `gap` is the time since the completion before, and `unloaded` the
    // latency of such a request alone, or 0.
    void add(Operation operation, std::uint64_t bytes, const OriginRef& origin, Span in_disk, Micros gap,
             double unloaded);
    void forget_before(Micros time);

    // A wait that begins and ends with a request is taken to be for that request.
    const Own* awaited_in(Span wait) const;

  private:
    struct Kind {
        Micros latency = 0, gap = 0;  // the last request's
        double unqueued = 0;          // the share of late requests that look so
    };

    std::array<Kind, 3 * Speed::sizes> kinds_{};  // writes, reads and flushes
    std::deque<Own> owns_;                        // in order of completion
};

}  // namespace wbt
