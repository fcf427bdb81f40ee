// Reads other tools' output: pgbench, sysbench, fio and the servers' logs. The kind is told from the content.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "analysis/base/dates.h"
#include "analysis/base/result.h"
#include "analysis/trace/event.h"

namespace wbt {

// Most detailed first.
enum class LoadKind : std::uint8_t {
    pgbench_transactions,
    fio_latencies,
    pgbench_aggregates,
    fio_windows,  // has no counts: a sample's `transactions` is 1, or 0 when nothing completed
    pgbench_progress,
    sysbench_intervals,
    pgbench_summary,  // these three have no samples
    fio_summary,
    sysbench_summary,
};

std::string_view label_of(LoadKind kind);  // "pgbench progress lines"
std::string_view tool_of(LoadKind kind);
std::string with_progress_option(std::string_view tool);  // "pgbench -P 1"

// What a log's times count from.
enum class LogClock : std::uint8_t {
    relative,            // the load's start
    unix_epoch,          // 1970 in UTC
    local,               // 1970 in a zone that the log does not settle
    local_without_year,  // the same, with the year taken to be 2000
};

// What one job of a benchmark did in one direction.
struct JobResult {
    std::string job;        // empty when the tool names none
    std::string direction;  // "read", "write", "trim" or "sync"
    std::optional<double> per_s, bytes_per_s, count, duration_s;
    std::optional<double> variation;  // of its bandwidth from second to second: the deviation over the mean
    Latency latency;
    bool is_paced = false;  // it was asked for a fixed rate
};

// A line "metric: NAME VALUE [UNIT] [higher|lower]" that a user's command printed.
struct OwnMetric {
    double value = 0;
    std::string unit;
    std::optional<bool> higher_is_better;

    bool operator==(const OwnMetric&) const = default;
};
using OwnMetrics = std::map<std::string, OwnMetric>;

struct LoadSummary {
    std::optional<double> tps;  // without connection time, where pgbench gives both
    Latency latency;
    bool times_syncs = false;  // the latency is that of the sync calls
    std::optional<double> transactions, failed, skipped, late, duration_s;
    std::map<std::string, std::string> settings;  // by pgbench's own key: "query mode" -> "prepared"
    std::optional<double> written_bytes;          // all that it wrote, unless some of that went uncounted
    bool is_paced = false;                        // it was asked for a fixed rate
    bool is_later_group = false;                  // fio ran it in one go with the run before it
};

// One run of one load generator.
struct LoadRun {
    LoadKind kind = LoadKind::pgbench_summary;
    std::string file;                     // the first that it came from
    LogClock clock = LogClock::relative;  // or unix_epoch
    std::vector<LoadSample> samples;      // in time order; an excerpt can have gaps
    std::optional<LoadSummary> summary;
    std::vector<JobResult> jobs;
};

// A run of pg_test_fsync.
struct SyncTable {
    std::string file;
    std::map<std::string, double> per_s;  // by the method's id in syncbench
};

struct LoggedNotice {
    LogStamp end;
    Notice notice;  // its time is not set
};

// What a log tells of its server's settings and load, under names that the profile chooses.
using LogFigures = std::map<PublicText, double>;

// What one server says in one file, beyond its checkpoints.
struct ServerLog {
    std::string server, file;
    std::optional<LogStamp> first, last;  // of its lines
    std::vector<LoggedNotice> notices;
    LogFigures figures;
};

struct Logs {
    std::vector<LoadRun> runs;  // a file can hold several
    std::vector<Phase> phases;  // in time order
    LogClock phase_clock = LogClock::unix_epoch;
    std::string phase_zone;  // the abbreviation that left phase_clock local, if there is one
    std::vector<ServerLog> server_logs;
    std::vector<SyncTable> sync_tables;
    std::vector<OwnMetrics> own_metrics;  // a name that comes again starts another run's
    std::vector<std::string> warnings;    // may hold file names
};

constexpr std::string_view joined_jobs_warning =
    "fio timed several jobs or directions apart, so each percentile is the worst of theirs";

// Each settles something that a file can leave open. Empty means not given.
struct ImportOptions {
    std::string log_timezone;    // --log-timezone
    std::string fio_unit;        // --fio-unit: "us" or "ns"
    std::string seventh_column;  // --seventh-column: "lag" or "retries"
};

// Reads the files as parts of one whole: the logs of a load's threads are added up, and rotated server
// logs are joined. "-" is standard input. Fails for a file in which nothing is recognised.
Result<Logs> read_logs(const std::vector<std::string>& paths, const ImportOptions& options = {});

// The same for the content of one file.
Result<Logs> parse_log(std::string_view text, const std::string& name, const ImportOptions& options = {});

}  // namespace wbt
