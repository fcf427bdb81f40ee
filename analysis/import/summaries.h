// The results that disk benchmarks print at their end.
#pragma once

#include "analysis/import/import.h"

namespace wbt {

// fio's summary, as text or as JSON on one line. The jobs of a group are one run.
class FioSummaryReader {
  public:
    // False when the line is not part of one.
    bool read(std::string_view line, const std::string& file);
    void finish(Logs& logs) const;

  private:
    struct Group {
        std::string file;
        double id = -1;
        bool is_later = false;
        bool has_ramp = false, is_json = false;
        std::vector<JobResult> streams;
    };

    bool read_json(std::string_view line, const std::string& file);
    bool read_figures(std::string_view line, const std::string& file);
    void enter_group(double id, const std::string& file);
    JobResult& add_stream(std::string_view direction, const std::string& file);

    std::vector<Group> groups_;
    std::string job_, failure_;
    bool is_open_ = false;
    double percentile_unit_ms_ = 0;  // 0 outside a table that counts
};

// The lines "metric: NAME VALUE [UNIT] [higher|lower]".
class OwnMetricReader {
  public:
    bool read(std::string_view line, const std::string& file);
    void finish(Logs& logs);

  private:
    std::vector<OwnMetrics> runs_;
    std::string complaint_;
};

// sysbench's statistics. They join the interval lines that came before them.
class SysbenchSummaryReader {
  public:
    // Gives the summary at its last line.
    std::optional<LoadRun> read(std::string_view line);

  private:
    LoadSummary summary_;
    JobResult reads_{.direction = "read"}, writes_{.direction = "write"};
    bool is_in_latencies_ = false;
};

// pg_test_fsync's table, in any language. Its methods have the names that syncbench gives them.
class SyncTableReader {
  public:
    bool read(std::string_view line, const std::string& file);
    void finish(Logs& logs);

  private:
    std::string id_of(std::string_view label) const;

    std::vector<SyncTable> tables_;
    int writes_ = 1;  // in each operation of the current section
    bool starts_table_ = true;
};

}  // namespace wbt
