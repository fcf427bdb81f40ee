// When hundreds of tasks wait for one disk or one lock, each moment has the same blame for all of them. This
// finds it once, so that the cost is not waiters times requests.
#pragma once

#include <functional>
#include <map>

#include "analysis/attribution/blame.h"

namespace wbt {

class SpanCache {
  public:
    struct Source {
        std::uint64_t key = 0;
        std::function<void(Span, Blame&)> explain;
        // A queue for a lock: it can explain only the span asked for, and its far end only through the
        // waiters that came before.
        bool is_queue = false;
    };

    // Adds the blame of `span`. Blocks of time that end by `settled` are kept for the next waiter.
    void add(const Source& source, Span span, Micros settled, Blame& blame);

    void forget_before(Micros time);
    void forget_after(Micros time);

  private:
    struct Block {
        Blame blame;
        bool is_crowded = false;  // with so many origins that no one of them matters
    };

    const Block& block(const Source& source, Span span);
    void add_edge(const Source& source, Span edge, Micros settled, Blame& blame);

    std::map<std::tuple<Micros, Micros, std::uint64_t>, Block> blocks_;  // by end, length and key
};

}  // namespace wbt
