// The load driver, fitted to the worst incident of a trace. docs/twin.md has the rules.
#pragma once

#include <set>

#include "analysis/report/builder.h"
#include "userspace/load/options.h"

namespace wbt::twin {

// What the fit lacks. Saved fits hold these by name.
WBT_NAMED_ENUM(Gap, no_stall, no_commits, other_logs, arrivals, no_checkpoint, partial_checkpoint,
               write_phase, head_start, small_work, dirty_limits, reads, device, io_limit, lock, cpu,
               unexplained, throttle, lost_events, incomplete, disk_speed)

// What started the checkpoint.
WBT_NAMED_ENUM(Trigger, timer, immediate, log_volume)

// What is kept of the original beside its load. It holds no names.
struct Traced {
    CommitFigures figures;
    std::string server;                                    // the name of its profile; empty when it has none
    std::string file_system;                               // its type
    double disk_bytes_per_s = 0, disk_requests_per_s = 0;  // the second only under a cap on them
    Micros period = 0;                                     // of its checkpoints; 0 when unknown
    Trigger trigger = Trigger::timer;
    // The server's settings; 0 when unknown.
    Micros timer = 0;
    double completion_target = 0;
    std::uint64_t log_limit = 0;
};

struct Twin {
    load::LoadOptions load;
    Traced traced;
    std::set<Gap> gaps;
};

// Reads the trace from its start each time that it is called.
using Analysis = std::function<Result<Report>(const ReportOptions&)>;

Result<Twin> fit(const Analysis& analyse, const ReportOptions& options = {});

std::vector<PublicText> fitted_sentences(const load::LoadOptions& load);
std::vector<PublicText> gap_sentences(const Twin& twin);

// Within a factor of 2, or 50 ms.
bool is_alike(double one_ms, double other_ms);

// `changed` spells the options that were given over the fit.
Likeness likeness_of(const Twin& twin, const Report& run, const std::vector<std::string>& changed);

// Empty where the trace does not show it.
std::optional<double> speed_of(const DiskTotals& disk);

// The shares of the causes in its culprits; all 0 for null.
PerCause<double> shares_of(const Incident* incident);
// Of those that storage explains; null without one.
const Incident* worst_stall(const Report& report);

}  // namespace wbt::twin
