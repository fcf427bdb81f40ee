// The sums over the whole run.
#pragma once

#include <map>
#include <unordered_map>

#include "analysis/attribution/attributor.h"
#include "analysis/report/report.h"

namespace wbt {

class WaitingTotals {
  public:
    void add(const Site& site, const Blame& piece);
    void add(const BlamedCall& call);
    void add(const Call& call);  // a victim's
    void fill(Report& report) const;
    OtherJobs as_other_jobs() const;

  private:
    struct OfProcess {
        ProcessRef process;
        Blame blame;
    };
    struct OfCall {
        Histogram latency;
        WaitTimes waits;
        std::uint64_t failed = 0;
    };

    void fold_small_processes();

    std::unordered_map<std::uint64_t, OfProcess> processes_;
    std::map<CallName, OfCall> calls_;
    Blame stalled_{256};
    RangeSyncs ranges_;
    std::map<std::uint64_t, std::uint64_t> range_lengths_;
};

class LoadSum {
  public:
    void add(const LoadSample& sample);
    std::optional<LoadTotals> totals() const;

  private:
    LoadTotals sum_;
    double timed_ = 0, sum_ms_ = 0, sum_squares_ms_ = 0;
    bool every_stddev_known_ = true;
};

}  // namespace wbt
