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

    // One job's reads, writes, trims or syncs.
    struct Stream {
        bool is_sync = false;
        std::optional<double> per_s, count, duration_s;
        Latency latency;
    };

  private:
    struct Group {
        std::string file;
        double id = -1;
        std::vector<Stream> streams;
    };

    bool read_json(std::string_view line, const std::string& file);
    bool read_figures(std::string_view line, const std::string& file);
    void enter_group(double id, const std::string& file);
    Stream& add_stream(bool is_sync, const std::string& file);

    std::vector<Group> groups_;
    bool is_open_ = false;
    double percentile_unit_ms_ = 0;  // 0 outside a table that counts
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
