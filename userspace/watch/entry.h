// An incident of a saved trace, as the log, the user's command and `wbtrace incidents` tell of it.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "analysis/attribution/blame.h"
#include "analysis/base/json.h"
#include "analysis/report/builder.h"
#include "userspace/watch/victim.h"

namespace wbt::watch {

struct Entry {
    Span span;             // on the trace's clock
    Span dates;            // on the wall clock
    bool ongoing = false;  // when the trace ended
    double held_ms = 0;    // of one client, in all
    double worst_ms = 0;   // of one call
    std::size_t clients = 0;
    Victim victim;  // the one held up longest
    bool own = false;

    // Of the largest share. The culprit has no number that changes from one run of a job to the next, and is
    // empty when nobody can be named.
    Cause cause = Cause::unexplained;
    std::string culprit;
    double share = 0;

    std::string host;
    std::string summary;  // in a sentence; here as above, names are not escaped
    std::string trace;    // its path; empty when it could not be saved
    Json details;         // the report's incident, with its longest lists cut
};

struct Reading {
    Report report;
    std::vector<Entry> entries;  // in time order; not those that storage is cleared of

    // Whether it reached the --threshold that the trace was saved under.
    bool counts(const Entry& entry) const;
};

// `analyse` builds the report of one trace.
Result<Reading> read_entries(const std::function<Result<Report>(const ReportOptions&)>& analyse,
                             ReportOptions options = {});

// Traces overlap, and each has its own view of where an incident begins and ends.
bool is_same_incident(Span one, Span other);

// "application flush by backend, user etl: VACUUM orders"
std::string culprit_words(Cause cause, const std::string& culprit);

// ": 94% application flush (fsync), 76.7 MiB of bulk, by dd[4479]", for the large ones of `parts`.
std::string blame_words(const Metadata& metadata, const std::vector<Part>& parts);

// "2025-03-04T10:15:42Z"
std::string iso_date(Micros unix_time);

// docs/on-call.md describes the fields.
Json entry_json(const Entry& entry);

}  // namespace wbt::watch
