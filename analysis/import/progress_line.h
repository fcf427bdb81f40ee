// The line that pgbench -P or sysbench --report-interval prints for each interval.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include <map>
#include <set>
#include <vector>
#include "analysis/import/summaries.h"

namespace wbt {

struct ProgressLine {
    LoadKind kind = LoadKind::pgbench_progress;
    Micros time = 0;  // the interval's end, by the tool's clock
    double tps = 0;
    Latency latency;
    double failed = 0;
    double failed_per_s = 0;
    std::optional<double> lag_ms, skipped;
    bool one_worker = false;  // pgbench 9.4 without threads prints a line for each process
    std::string text;
    std::string_view caveat;  // what a reader of the figures should be told

    LogClock clock() const;
    LoadSample sample(Micros end, Micros duration) const;
};

class ProgressParser {
  public:
    // Give it every line: sysbench's header says how to count fileio's operations.
    std::optional<ProgressLine> parse(std::string_view line);

  private:
    double block_bytes_ = 16 * kib;
};

// Whether the line begins as a progress line does, be the rest whole or not.
bool starts_progress_line(std::string_view line);

// Whether it is a progress line that lacks its end, as when a mail program folded it.
bool is_cut_progress_line(std::string_view line);

// What pgbench and sysbench print to a terminal: progress lines, and the summary.
class LoadOutputReader {
  public:
    // False when the line is none of these tools'.
    bool read(std::string_view line, const std::string& file);
    void finish(Logs& logs);

  private:
    struct Row {
        ProgressLine line;
        bool after_other_text = false;
    };
    struct Run {
        std::string file;
        std::map<Micros, Row> rows;
        std::map<std::string, std::string> facts;
        std::optional<LoadRun> sysbench_summary;
        bool closed = false;  // a summary followed its rows
    };

    void add_progress(ProgressLine line, const std::string& file);
    bool add_fact(std::string_view line, const std::string& file);
    static bool repeats(const Run& part, const Run& whole);
    static LoadRun to_load_run(const Run& run);

    ProgressParser parser_;
    SysbenchSummaryReader sysbench_;
    std::vector<Run> runs_;
    std::set<std::string_view> caveats_;
    bool saw_other_text_ = false;
};

}  // namespace wbt
