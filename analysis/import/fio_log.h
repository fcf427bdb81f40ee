// The files of fio --write_lat_log: a row for each I/O, or for each --log_avg_msec window.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "analysis/import/import.h"
#include "analysis/import/row.h"
#include "analysis/import/series.h"

namespace wbt {

class FioLogReader {
  public:
    explicit FioLogReader(const ImportOptions& options) : unit_(options.fio_unit) {}

    // False when the row is of another shape.
    bool read(const NumberRow& row, const std::string& file);
    Result<void> finish(Logs& logs);

  private:
    struct Window {
        Micros end = 0;
        double value_ms = 0;
        std::optional<double> max_ms;
    };

    Result<void> check_file_names() const;
    Result<void> finish_windows(LoadRun run, Logs& logs);

    std::string unit_;
    std::vector<std::string> files_;
    std::string file_without_unit_;
    LogClock clock_ = LogClock::relative;
    LatencySeries series_;
    std::vector<Window> windows_;
    std::vector<Micros> window_ends_;  // of one job and direction, to find the windows' length from
    double window_direction_ = 0;
};

}  // namespace wbt
