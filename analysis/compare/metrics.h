#pragma once

#include <vector>

#include <optional>
#include "analysis/compare/comparison.h"

namespace wbt::compare {

// The metrics that both sides have, in the order to show them, not yet judged.
std::vector<Metric> collect_metrics(const std::vector<Run>& before, const std::vector<Run>& after);

// Clients that never pause are always waiting for something, so time waited in a second says little.
// It is counted for each transaction when every traced run has a load of one kind. Other jobs make no
// transactions, so their waiting is then kept apart.
class WaitingUnit {
  public:
    WaitingUnit(const std::vector<Run>& before, const std::vector<Run>& after);

    bool per_transaction() const { return per_transaction_; }
    // The waiting of a traced run that this unit is for.
    RunWaiting part_of(const Run& run) const;
    double divisor(const Run& run) const { return per_transaction_ ? run.transactions : run.duration_s; }
    std::string symbol() const { return per_transaction_ ? "ms/transaction" : "ms/s"; }
    std::string words() const { return per_transaction_ ? "ms per transaction" : "ms per second"; }

  private:
    bool per_transaction_ = true;
};

// 0 for a name that is absent.
double figure_or_zero(const Figures& figures, const std::string& name);

// Says which cause moved, from metrics that are already judged. Empty unless both sides were traced.
std::optional<Reason> find_reason(const Comparison& comparison);

}  // namespace wbt::compare
