// What pgbench and sysbench print to a terminal: progress lines, and pgbench's summary.
#pragma once

#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "analysis/import/import.h"
#include "analysis/import/progress_line.h"

namespace wbt {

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
        bool closed = false;  // a summary followed its rows
    };

    void add_progress(ProgressLine line, const std::string& file);
    bool add_fact(std::string_view line, const std::string& file);
    static bool repeats(const Run& part, const Run& whole);
    static LoadRun to_load_run(const Run& run);

    ProgressParser parser_;
    std::vector<Run> runs_;
    std::set<std::string_view> caveats_;
    bool saw_other_text_ = false;
};

}  // namespace wbt
