// How the exports put a report's facts into words. Names come out as they are in the trace, unescaped.
#pragma once

#include <string>

#include "analysis/report/report.h"

namespace wbt {

PerCause<double> ms_by_cause(const std::vector<Part>& parts);

// "postgres[4211]", or "checkpointer[4207]" for a process with a role.
std::string process_words(const Process& process);

// "kernel writeback (background)"
std::string cause_words(const Origin& origin);

// "412 MiB of base/16384/16397, dirtied by postgres[4230]"; empty when the part names nothing.
std::string source_words(const Metadata& metadata, const Part& part);

// "fdatasync(pg_wal/000000010000000A00000031)"
std::string call_words(const Metadata& metadata, const Site& site);

// "94%", or "<1%" for a share that is small but not nothing.
std::string percent_words(double part, double whole);

// "8,196", or "2.5" for a small number.
std::string count_words(double count);

}  // namespace wbt
