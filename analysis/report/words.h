// How advice and renderers put a report's facts into words. Names come out as they are in the trace,
// unescaped.
#pragma once

#include <string>

#include "analysis/base/text.h"
#include "analysis/report/report.h"

namespace wbt {

// "postgres[4211]", or "checkpointer[4207]" for a process with a role.
std::string process_words(const Process& process);

// The same, then "thread compaction" where that has a name of its own.
std::string task_words(const Process& process, const TaskRef& task);

// `user etl, database shop, application psql: UPDATE orders SET ...`; empty without a session.
std::string session_words(const TaskRef& task);

// The statement alone, cut to about `most` bytes.
std::string statement_words(const TaskRef& task, std::size_t most);

// "kernel writeback (background)"
std::string cause_words(const Origin& origin);

// "fdatasync(pg_wal/000000010000000A00000031)"
std::string call_words(const Metadata& metadata, const Site& site);

// "commit waits" where the waits of those who join another's log flush are counted, else "log flush time".
std::string_view commit_cost_words(const Metadata& metadata);

// "write 3.1 s, sync 1.2 s, 39 MiB; sent out by fsync 39 MiB; it added 1.2 s of log flush time, ..."
std::string checkpoint_words(const Metadata& metadata, const Checkpoint& checkpoint);

// Why the load's worst latency is well above the longest call; empty where it is not.
std::string latency_gap_words(double call_ms, double latency_ms);

// For a report in part of which the recorder rested.
std::string rest_warning(const Report& report);

// "94%", or "<1%" for a share that is small but not nothing.
std::string percent_words(double part, double whole);

// "8,196", or "2.5" for a small number.
std::string count_words(double count);

// "the compaction of kafka[7] thread rocksdb:low". The origin has a process.
std::string worker_words(const Origin& origin, std::string_view work);
std::string throttle_words(const Throttle& throttle);

}  // namespace wbt
