// The choices and phrases that several formats share.
#pragma once

#include "analysis/output/formats.h"
#include "analysis/report/words.h"

namespace wbt {

// To follow a process's words: its container, unit or cgroup. Empty for the root cgroup.
std::string cgroup_words(const Process& process);

// At most `limit` of each. Episodes come worst first, and the others in time order.
std::vector<Episode> worst_episodes(const Report& report, std::size_t limit);
std::vector<const Incident*> worst_incidents(const Report& report, std::size_t limit);
// Without a trace there is no more to say of an incident than of its spikes, unless a log tells of it.
std::vector<const Incident*> told_incidents(const Report& report, std::size_t limit);
std::vector<Checkpoint> worst_checkpoints(const Report& report, std::size_t limit);

Settings settings_of(const Report& report);

// "kernel writeback (background)", or why no cause is named.
std::string culprit_words(const Report& report, const Interval& spike);

// "checkpoint sync phase" or "outside any checkpoint"; empty when the report knows of no checkpoints.
std::string phase_words(const Report& report, const Interval& spike);

// "871 s" or "871–873 s". Like pgbench, it calls an interval by its end.
std::string time_words(const Report& report, const Episode& episode);

// "2025-03-04 10:15:42", in UTC; empty when the report has no wall clock.
std::string wall_clock_words(const Metadata& metadata, double time_s);

// "2025-03-04 10:15:42 UTC (870 to 872 s): the longest wait was 1.3 s"
std::string incident_words(const Report& report, const Incident& incident);

// "sda is capped at about 40 MiB/s; ..." for each disk that was seen to be.
std::vector<std::string> cap_sentences(const Report& report);

// "a journal commit 80%, a free CPU 20%": where it waited for at least `least_share` of its time.
std::string waits_words(const Stall& stall, double least_share);

// The terminal's nearest to the cause's colour on the page.
std::string in_colour(std::string_view text, Cause cause, const TextStyle& style);

}  // namespace wbt
