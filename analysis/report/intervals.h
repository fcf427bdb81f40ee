// Cuts the run into seconds, or into the load's own reporting intervals where there is a load.
#pragma once

#include <deque>

#include "analysis/attribution/blame.h"
#include "analysis/report/crews.h"
#include "analysis/report/strain.h"

namespace wbt {

using FileCounts = Shares<struct InFiles>;

// An interval that is still being added to: a long wait is judged only when it ends.
struct OpenInterval {
    Span span;
    Interval facts;
    Blame blame{24};
    Crews crews;
    FileCounts files{32};  // that the kernel wrote back
    Debts traffic{32};
    Histogram syncs;
    Strain strain;
};

class Intervals {
  public:
    // Without a trace, time that no load sample covers gets no interval.
    Intervals(Micros start, bool traced) : start_(start), traced_(traced) {}

    void advance(Micros time);
    void add(const LoadSample& sample);
    // Ends the last interval at `time`.
    void finish(Micros time);

    // The interval that (time - 1, time] falls in, if it is kept.
    OpenInterval* at(Micros time);
    Micros boundary_after(Micros time) const;

    // Older intervals are closed, however long the span is.
    void for_each_part(Span span, const auto& visit) {
        for (Span part{span.from, 0}; part.from < span.to; part.from = part.to) {
            const Micros open_from = list.empty() ? span.to : list.front().span.from;
            part.to = std::min(std::max(boundary_after(part.from), open_from), span.to);
            if (OpenInterval* interval = at(part.to)) visit(*interval, part);
        }
    }

    Interval close(OpenInterval interval) const;

    std::deque<OpenInterval> list;

  private:
    Micros start_;
    bool traced_;
};

}  // namespace wbt
