// Whether a load's interval stands out against what is usual for that load.
#pragma once

#include "analysis/report/usual.h"
#include "analysis/trace/event.h"

namespace wbt {

struct LoadSpike {
    double harm_ms = 0;         // about how long a client was held up
    double delay_ms = 0;        // and in one transaction
    double mean_excess_ms = 0;  // of the mean latency, over the usual
    bool is_even = false;       // most transactions were slow, and not just a few
};

Usual::Figures figures_of(const LoadSample& load);

std::optional<LoadSpike> spike_in(const LoadSample& load, const std::optional<Usual::Figures>& usual);

// About the longest latency of a calm interval; 0 when the load does not tell.
double usual_worst_ms(const Usual::Figures& usual);

// The longest that a transaction is known to have taken or waited.
double worst_latency(const LoadSample& load);

// Too few transactions ended. That is how a stall begins whose latency counts only in the next interval.
bool dips(const LoadSample& load, const Usual::Figures& usual);

}  // namespace wbt
