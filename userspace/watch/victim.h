// Who was held up, in words that are few enough to be a metric's labels.
#pragma once

#include <string>

#include "analysis/report/report.h"

namespace wbt::watch {

struct Victim {
    std::string mount;  // the mount point of a watched file system; empty when unknown
    std::string role;   // in its server, or else that server's kind; empty outside of any
};

Victim victim_at(const Metadata& metadata, const Site& site);
Victim victim_of(const Metadata& metadata, const HeldUp& thread);

// The share of the hold-up that was the work of the victims' own process.
double own_share(const Incident& incident);

}  // namespace wbt::watch
