// The incidents of many saved traces, each once, and their sums by cause and culprit.
#pragma once

#include "userspace/watch/entry.h"
#include "userspace/watch/recurrence.h"

namespace wbt::watch {

struct Offender {
    Cause cause = Cause::unexplained;
    std::string culprit;        // as in Entry
    std::vector<Micros> dates;  // of its incidents' starts
    double held_ms = 0, worst_ms = 0;
    std::optional<Recurrence> recurrence;
};

struct Logbook {
    std::size_t traces = 0;
    std::vector<Entry> entries;       // oldest first
    std::vector<Offender> offenders;  // worst first
};

// Oldest first, with those joined that are one incident.
std::vector<Entry> each_once(std::vector<Entry> entries);

Logbook logbook_of(std::vector<Entry> entries, std::size_t traces);

std::string logbook_text(const Logbook& logbook);
Json logbook_json(const Logbook& logbook);

}  // namespace wbt::watch
