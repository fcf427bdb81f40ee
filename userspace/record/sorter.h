#pragma once

#include <vector>

#include "analysis/trace/event.h"

namespace wbt {

// Puts events that arrive nearly in time order into exact order. Equal times keep their order.
class Sorter {
  public:
    explicit Sorter(Micros start) : start_(start), released_until_(start) {}

    // One from before the start is dropped, and one that comes too late is moved up.
    void add(Event&& event);

    // The events up to `time`, ending with a Tick.
    std::vector<Event> release(Micros time);

  private:
    Micros start_;
    Micros released_until_;
    std::vector<Event> held_;
};

}  // namespace wbt
