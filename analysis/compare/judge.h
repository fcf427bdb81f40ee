// The verdict on one metric. docs/compare.md gives the method.
#pragma once

#include <optional>
#include <vector>
#include "analysis/base/named_enum.h"

namespace wbt::compare {

WBT_NAMED_ENUM(Verdict, better, worse, equivalent, inconclusive)

// One value for each run. None is negative, and neither side is empty.
struct Samples {
    std::vector<double> before, after;
    bool higher_is_better = false;
    // For an amount that can well be 0, which is compared by its difference: what the margin is a
    // share of. Without it the sides are compared by their ratio.
    std::optional<double> whole;
    // The least deviation to assume, in the samples' unit for a difference and as a fraction for a
    // ratio. Runs that agree only because their values are coarse must not pass for precise.
    double resolution = 0;
    bool paired = false;  // the sides' nth values come from one round
};

struct Range {
    double low = 0, high = 0;
};

// What a run is taken to vary by when no side has two.
constexpr double assumed_noise = 0.05;
constexpr int most_runs_needed = 1000;

struct Judgement {
    bool by_ratio = true;
    double before = 0, after = 0;          // geometric means for a ratio, else arithmetic ones
    std::optional<double> change_percent;  // empty for a rise from 0
    double alpha = 0;                      // the chance that `interval` misses the true change
    std::optional<Range> interval;         // in percent for a ratio, else in the samples' unit
    std::optional<double> p_value;         // not corrected for the number of metrics
    Verdict verdict = Verdict::inconclusive;
    // When inconclusive: the runs a side, in all, that give a verdict 4 times in 5 if the change and
    // the noise are as seen. Empty above most_runs_needed.
    std::optional<int> runs_needed;
    bool heads_for_equivalent = false;  // that verdict, rather than better or worse

    bool moved() const { return verdict == Verdict::better || verdict == Verdict::worse; }
};

// The chances of a miss. Each claim of a change adds to the risk of a false one, while a claim of equivalence
// is only as risky as its own interval, so they can differ.
struct Risks {
    double of_change = 0;
    double of_equivalence = of_change;
};

// `margin` is a fraction below 1.
Judgement judge(const Samples& samples, Risks risks, double margin);

}  // namespace wbt::compare
