// The files of pgbench --log: a row for each transaction, or for each --aggregate-interval.
#pragma once

#include <map>
#include <string>

#include "analysis/import/import.h"
#include "analysis/import/row.h"
#include "analysis/import/series.h"

namespace wbt {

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

}  // namespace wbt
