// The moments that any of some spans covered. The spans come in the order of their ends.
#pragma once

#include <deque>

#include "analysis/attribution/blame.h"

namespace wbt {

class Coverage {
  public:
    void add(Span span) {
        while (!runs_.empty() && runs_.back().span.to >= span.from) {
            span = {std::min(span.from, runs_.back().span.from), std::max(span.to, runs_.back().span.to)};
            runs_.pop_back();
        }
        runs_.push_back({span, runs_.empty() ? 0 : runs_.back().before + runs_.back().span.length()});
    }

    void forget_before(Micros time) {
        while (!runs_.empty() && runs_.front().span.to < time) runs_.pop_front();
    }

    bool touches(Span span) const {
        const auto run = first_reaching(span.from);
        return run != runs_.end() && run->span.from <= span.to;
    }

    Micros length_within(Span span) const { return length_until(span.to) - length_until(span.from); }

  private:
    struct Run {
        Span span;
        Micros before = 0;  // the length of the earlier ones
    };

    std::deque<Run>::const_iterator first_reaching(Micros time) const {
        return std::ranges::lower_bound(runs_, time, {}, [](const Run& run) { return run.span.to; });
    }

    Micros length_until(Micros time) const {
        if (runs_.empty()) return 0;
        const Run& run = *std::min(first_reaching(time), runs_.end() - 1);
        return run.before + std::clamp<Micros>(time - run.span.from, 0, run.span.length());
    }

    std::deque<Run> runs_;
};

}  // namespace wbt
