#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <vector>

#include "analysis/report/report.h"

namespace wbt {

// Consecutive spikes with one cause, which a reader sees as one. It points into its report.
struct Episode {
    std::span<const Interval> intervals;
    const Interval* worst = nullptr;
    double worst_ms = 0;  // the longest latency or stall that is known in it

    double start_s() const { return intervals.front().start_s; }
    double end_s() const { return intervals.back().end_s; }
};

// In time order.
std::vector<Episode> episodes_of(const Report& report);

// The `limit` worst, worst first.
std::vector<Episode> worst_episodes(const Report& report, std::size_t limit);

// "kernel writeback (background)", or why no cause is named.
std::string culprit_words(const Report& report, const Episode& episode);

// "checkpoint sync phase" or "outside any checkpoint"; empty when the report knows of no checkpoints.
std::string phase_words(const Report& report, const Episode& episode);

// "871 s" or "871–873 s". Like pgbench, it calls an interval by its end.
std::string time_words(const Episode& episode);

}  // namespace wbt
