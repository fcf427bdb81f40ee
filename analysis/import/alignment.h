// Puts what the logs say on one clock: a trace's, or their own.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "analysis/import/import.h"
#include "analysis/trace/metadata.h"

namespace wbt {

struct LogOptions : ImportOptions {
    std::string load_start;  // --load-start
    std::size_t run = 0;     // --run, from 1
};

struct LogTimeline {
    Metadata metadata;                         // the trace's, or one that starts with the load
    std::optional<LoadRun> load;               // its times and the phases' are on metadata's clock
    std::vector<Phase> phases;                 // less the checkpoints that ended before the start
    bool has_server_log = false;               // and it is from about that time
    std::vector<Notice> notices;               // by their ends, which are their times
    std::map<PublicText, LogFigures> servers;  // those whose logs are from about that time
    bool has_local_dates = false;  // metadata's clock is the log's own, in a zone that is not known
    std::vector<std::string> warnings;
};

// `trace` may be null. Fails, naming the flag to give, where the logs leave the choice or the time open.
Result<LogTimeline> place_logs(Logs logs, const LogOptions& options, const Metadata* trace);

}  // namespace wbt
