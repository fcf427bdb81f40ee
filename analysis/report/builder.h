// The streaming analysis that live output and `report` share.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include <vector>
#include "analysis/base/dates.h"
#include "analysis/import/alignment.h"
#include "analysis/import/import.h"
#include "analysis/report/report.h"
#include "analysis/trace/reader.h"

namespace wbt {

// Who was held up in one interval, if anybody was, and by what.
struct Harm {
    Incident slice;
    double ms = 0;             // of one client
    bool in_incident = false;  // together with the intervals before it, it is more than a hiccup
};

// Calls like one in a sample, which a recorder at rest is estimated to have missed.
struct UntimedCalls {
    double count = 0;
    CallName call = CallName::none;
    Micros duration = 0;
    PerCause<double> waited_ms{};  // by each of them
};

struct ReportOptions {
    std::optional<Micros> slower_than;  // overrides the trace's
    VictimFilter victims;               // overrides the trace's unless empty
    std::optional<Micros> from, to;     // counted from Metadata::start
    // In place of those two, for report_of_trace() and report_with_logs().
    std::optional<ClockTime> from_clock, to_clock;
    std::string clock_zone = "UTC";  // of one that names none
    bool keep_intervals = true;      // false forgets all but the last minute's, so that memory stays flat
    bool keep_stalls = true;
    bool keep_incidents = true;
    bool keep_senders = false;
    // Called shortly after each interval ends, with waits still in progress counted provisionally.
    std::function<void(const Interval&)> on_interval;
    std::function<void(const Stall&)> on_stall;
    // Called for each interval about two seconds after it, and so after the stalls that ended in it.
    std::function<void(const Harm&)> on_harm;
    std::function<void(const Site&, Micros end, Micros duration)>
        on_call;  // each call that Report::calls counts
    std::function<void(const UntimedCalls&)> on_untimed;
    EventSink on_event;
};

// What the load's source knows beyond the events that it gave.
struct LoadAccount {
    std::optional<LoadKind> source;
    std::optional<LoadTotals> totals;  // in place of the samples' sum
    std::optional<DriverOutcome> driver;
    std::vector<std::string> warnings;
    LogFacts logs;  // all but the notices, which are events
};

class ReportBuilder {
  public:
    ReportBuilder(const Metadata& metadata, ReportOptions options);
    ~ReportBuilder();

    // Events must come in time order.
    void add(const Event& event);

    Report finish(const TraceCondition& condition = {.complete = true}, const LoadAccount& account = {});

  private:
    class State;
    std::unique_ptr<State> state_;
};

// With the clock times turned into `from` and `to`. `has_local_dates` is as in LogFacts, and `length`
// is the run's where that is known beforehand.
Result<ReportOptions> on_run_clock(ReportOptions options, const Metadata& metadata,
                                   bool has_local_dates = false, Micros length = 0);

// The path "-" is standard input.
Result<Report> report_of_trace(const std::string& path, const ReportOptions& options = {});

// One report from other tools' logs and, unless `trace_path` is empty, a trace. A load or checkpoints from
// the logs take the place of the trace's own.
Result<Report> report_with_logs(const std::string& trace_path, const std::vector<std::string>& log_paths,
                                const LogOptions& log_options, const ReportOptions& options);

}  // namespace wbt
