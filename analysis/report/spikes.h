// Finds the intervals that stand out against the run's own baseline, and what each is put down to.
#pragma once

#include <span>

#include "analysis/report/report.h"

namespace wbt {

// How many intervals on each side make the baseline.
constexpr std::size_t baseline_reach = 60;

// A shorter stall makes no spike: a busy machine's scheduler and an idle disk's hiccups reach about this.
constexpr double noticeable_ms = 50;

// Sets `spike`, `culprit` and `culprit_share` of intervals[index]. Those before it must be judged already.
void judge_spike(std::span<Interval> intervals, std::size_t index, Micros slower_than);

}  // namespace wbt
