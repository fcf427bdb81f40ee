// The choices and phrases that several formats share.
#pragma once

#include "analysis/output/clock_words.h"
#include "analysis/output/formats.h"
#include "analysis/output/part_words.h"

namespace wbt {

// At most `limit` of each. The first gives the worst first, and the others keep time order.
std::vector<const Incident*> worst_incidents(const Report& report, std::size_t limit);
std::vector<const Incident*> worst_incidents_in_order(const Report& report, std::size_t limit);
std::vector<Checkpoint> worst_checkpoints(const Report& report, std::size_t limit);

Settings settings_of(const Report& report);

// "kernel writeback (background)", or why no cause is named.
std::string culprit_words(const Report& report, const Interval& spike);

// "checkpoint sync phase" or "outside any checkpoint"; empty when the report knows of no checkpoints.
std::string phase_words(const Report& report, const Interval& spike);

// "sda is capped at about 40 MiB/s; ..." for each disk that was seen to be.
std::vector<std::string> cap_sentences(const Report& report);

// Those that belong in the answer, write errors first; or else those that are only hints.
std::vector<std::string> finding_sentences(const Report& report, bool grave);

// As for a checkpoint, of the longest stall that the load felt.
std::string latency_gap_words(const Report& report);

// "a journal commit 80%, a free CPU 20%": where it waited for at least `least_share` of its time.
std::string waits_words(const Stall& stall, double least_share);

// The terminal's nearest to the cause's colour on the page.
std::string in_colour(std::string_view text, Cause cause, const TextStyle& style);

}  // namespace wbt
