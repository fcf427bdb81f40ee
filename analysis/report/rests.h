// What the calls in a resting recorder's samples say of those that it did not time.
#pragma once

#include <deque>

#include "analysis/attribution/blame.h"
#include "analysis/trace/event.h"

namespace wbt {

class RestSamples {
  public:
    void add(const Rest& rest);
    // How many untimed calls this one stands for.
    double weight_of(Span call) const;

  private:
    struct Sample {
        Span span;
        double weight = 0;
    };

    std::deque<Sample> samples_;
    Micros unsampled_ = 0;
};

}  // namespace wbt
