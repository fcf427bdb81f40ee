// The readers of logs that are rows of numbers.
#pragma once

#include <map>
#include <string>

#include <optional>
#include <vector>
#include "analysis/import/import.h"
#include "analysis/import/rows.h"

namespace wbt {

// The files of pgbench --log: a row for each transaction, or for each --aggregate-interval.
class TransactionLogReader {
  public:
    explicit TransactionLogReader(const ImportOptions& options)
        : seventh_is_settled_(!options.seventh_column.empty()),
          seventh_is_lag_(options.seventh_column == "lag") {}

    // False when the row is of another shape.
    bool read(const NumberRow& row, const std::string& file);
    Result<void> finish(Logs& logs);

  private:
    LatencySeries series_;
    std::string file_;
    bool seventh_is_settled_;
    bool seventh_is_lag_;
    bool ignored_seventh_ = false;
};

class AggregateLogReader {
  public:
    bool read(const NumberRow& row, const std::string& file);
    Result<void> finish(Logs& logs);

  private:
    // In microseconds.
    struct Sums {
        double count = 0, latency = 0, squares = 0, max = 0, lag = 0, skipped = 0, failed = 0;
    };

    static LoadSample sample_of(Micros start, Micros duration, const Sums& sums);

    std::map<Micros, Sums> intervals_;  // by start
    std::string file_;
};

// The files of fio --write_lat_log: a row for each I/O, or for each --log_avg_msec window.
class FioLogReader {
  public:
    explicit FioLogReader(const ImportOptions& options) : unit_(options.fio_unit) {}

    // False when the row is of another shape.
    bool read(const NumberRow& row, const std::string& file);
    Result<void> finish(Logs& logs);

  private:
    struct Direction {
        Histogram latency;
        double bytes = 0;
    };
    struct Window {
        Micros end = 0;
        double value_ms = 0;
        std::optional<double> max_ms;
    };

    Result<void> check_file_names() const;
    std::vector<JobResult> directions_of(const LoadRun& run) const;
    Result<void> finish_windows(LoadRun run, Logs& logs);

    std::string unit_;
    std::vector<std::string> files_;
    std::string file_without_unit_;
    LogClock clock_ = LogClock::relative;
    LatencySeries series_;
    std::array<Direction, 3> directions_;
    std::vector<Window> windows_;
    std::vector<Micros> window_ends_;  // of one job and direction, to find the windows' length from
    double window_direction_ = 0;
};

}  // namespace wbt
