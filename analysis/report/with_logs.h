#pragma once

#include <string>
#include <vector>

#include "analysis/import/alignment.h"
#include "analysis/report/builder.h"

namespace wbt {

// One report from other tools' logs and, unless `trace_path` is empty, a trace. A load or checkpoints from
// the logs take the place of the trace's own.
Result<Report> report_with_logs(const std::string& trace_path, const std::vector<std::string>& log_paths,
                                const LogOptions& log_options, const ReportOptions& options);

}  // namespace wbt
