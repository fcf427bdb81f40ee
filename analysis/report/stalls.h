#pragma once

#include <map>
#include <vector>

#include "analysis/report/report.h"

namespace wbt {

// Keeps the longest stalls of the run, and the longest of each second, which a spike may want to show.
class StallKeeper {
  public:
    static constexpr std::size_t most_kept = 2000;

    bool wants(double duration_ms) const;
    void add(Stall stall);
    // For seconds that the report will not show: of their stalls, only the run's longest stay.
    void forget_short_ones_before(double time_s);

    // Longest first.
    std::vector<Stall> finish(const std::vector<Interval>& intervals);

  private:
    void displace(Stall stall);

    std::vector<Stall> longest_;               // a heap with the shortest on top
    std::map<std::int64_t, Stall> displaced_;  // by the second in which they ended
};

}  // namespace wbt
