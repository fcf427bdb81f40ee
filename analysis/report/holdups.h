// Whether a crew was held up well beyond what is usual for it.
#pragma once

#include "analysis/report/crews.h"
#include "analysis/report/usual.h"

namespace wbt {

// A wait this long for other work is a hold-up whatever is usual, and more than a single hiccup.
constexpr double beyond_doubt_ms = 2 * noticeable_ms;

struct Holdup {
    const Crew* crew = nullptr;
    bool is_newcomer = false;    // its program was not seen in any calm interval
    bool by_one_call = false;    // one of its calls stands out
    bool by_every_call = false;  // their mean does
    double excess_ms = 0;        // of all its threads, beyond the usual
    double thread_ms = 0;        // the most of that on any one thread
    double usual_longest_ms = 0;
    double usual_worst_ms = 0;  // the same, with a guess for the short calls that are not timed one by one
    double dearer_ms = 0;       // what its own bytes took beyond their usual price, if that is far more
    double usual_ms = 0;        // of all its waiting, in an interval of this length

    bool stands_out() const { return by_one_call || by_every_call; }
    double longest_ms() const { return by_one_call ? crew->longest_hold_ms : 0; }
    double per_call(double ms) const { return ms / std::max(crew->calls, 1.0); }
    // Other work is most of what its calls take, and they take long.
    bool is_swamped() const;
};

// Nothing where the crew's calls are too few or too slow to say what is usual.
std::optional<Usual::Figures> figures_of(const Crew& crew, double length_s);

// `is_newcomer` is false for a crew that never had to wait before, though its program was at work.
Holdup holdup_of(const Crew& crew, double length_s, const std::optional<Usual::Figures>& usual,
                 bool is_newcomer);

}  // namespace wbt
