#pragma once

#include <deque>
#include <vector>

#include "analysis/trace/event.h"

namespace wbt {

// Events in time order. They stay in their blocks from arrival to analysis, because moving one costs
// more than decoding it.
struct EventBatch {
    using Block = std::vector<Event>;

    std::vector<Block> blocks;  // none is empty

    std::size_t size() const;

    template <class Visit>
    void for_each(const Visit& visit) const {
        for (const Block& block : blocks) {
            for (const Event& event : block) visit(event);
        }
    }
};

// Puts events that arrive nearly in time order into exact order. Equal times keep their order.
class Sorter {
  public:
    explicit Sorter(Micros start) : start_(start), released_until_(start), latest_(start) {}

    // One from before the start is dropped, and one that comes too late is moved up.
    void add(Event&& event);

    // The events up to `time`, ending with a Tick.
    EventBatch release(Micros time);

  private:
    void insert_late(Event&& event);

    Micros start_;
    Micros released_until_;
    Micros latest_;  // no held event is later, and none may be added at the end before it
    std::deque<EventBatch::Block> held_;
};

}  // namespace wbt
