// Says when clients have been held up for long enough, over the last few seconds, to be worth a trace.
#pragma once

#include <deque>
#include <map>
#include <optional>

#include "analysis/report/builder.h"

namespace wbt::watch {

class Alarm {
  public:
    // One culprit rings it for no longer than `longest_ring`: later traces of a lasting slowdown would lack
    // the calm to compare it with, and push out the one that has it.
    Alarm(Micros threshold, Micros longest_ring);

    // When the hold-up began, if it rings.
    std::optional<double> add(const Harm& harm);

  private:
    struct Slice {
        double start_s, ms;
    };
    struct Ringing {
        double first_s, last_s;
    };

    double threshold_ms_, window_s_, longest_ring_s_;
    std::deque<Slice> window_;
    std::map<std::pair<Cause, std::uint64_t>, Ringing> culprits_;
};

}  // namespace wbt::watch
