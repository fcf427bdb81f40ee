// The steps of a fit, in their order.
#pragma once

#include "userspace/twin/survey.h"
#include "userspace/twin/twin.h"

namespace wbt::twin {

struct Fitting {
    const Report& report;
    const Survey& survey;
    const Incident* incident = nullptr;  // may be null
    Span focus;                          // the incident, or its worst minute
    Span window;                         // what the twin plays; the first step sets it
    Twin twin;

    Micros time_at(double seconds) const {
        return report.metadata.start + static_cast<Micros>(seconds * second);
    }
};

void fit_jobs(Fitting& fitting);  // the checkpoints and the other writers
void fit_committers(Fitting& fitting);

// A saved fit is easier to read, and claims less, with three digits.
double three_digits(double value);
Micros round_time(double micros);
std::uint64_t round_bytes(double bytes);  // to whole pages

}  // namespace wbt::twin
