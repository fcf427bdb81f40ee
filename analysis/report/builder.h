// The streaming analysis that live output and `report` share.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "analysis/report/report.h"
#include "analysis/trace/reader.h"

namespace wbt {

struct ReportOptions {
    std::optional<Micros> slower_than;  // overrides the trace's
    VictimFilter victims;               // overrides the trace's unless empty
    std::optional<Micros> from, to;     // counted from Metadata::start
    bool keep_intervals = true;         // false forgets all but the last minute's, so that memory stays flat
    bool keep_stalls = true;
    // Called shortly after each interval ends, with waits still in progress counted provisionally.
    std::function<void(const Interval&)> on_interval;
    std::function<void(const Stall&)> on_stall;
    std::function<void(const Site&, Micros duration)> on_call;  // each call that Report::calls counts
};

class ReportBuilder {
  public:
    ReportBuilder(const Metadata& metadata, ReportOptions options);
    ~ReportBuilder();

    // Events must come in time order.
    void add(const Event& event);

    Report finish(const TraceCondition& condition = {.complete = true});

  private:
    class State;
    std::unique_ptr<State> state_;
};

Result<Report> report_of_trace(const std::string& path, const ReportOptions& options = {});

}  // namespace wbt
