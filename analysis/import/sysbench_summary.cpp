#include <utility>

#include "analysis/base/scanner.h"
#include "analysis/base/text.h"
#include "analysis/import/summaries.h"

namespace wbt {

std::optional<LoadRun> SysbenchSummaryReader::read(std::string_view line) {
    const auto take = [&](std::string_view label, std::optional<double>& figure, double unit = 1) {
        if (const auto value = Scanner(line).between(label, "")) figure = *value * unit;
    };
    // Times are rounded to a hundredth of a millisecond, so 0 says only that they were shorter.
    const auto take_time = [&](std::string_view label, std::optional<double>& figure) {
        take(label, figure);
        if (figure == 0) figure.reset();
    };
    summary_.is_paced |= line.starts_with("Target transaction rate:");
    take("reads/s:", reads_.per_s);
    take("writes/s:", writes_.per_s);
    take("read, MiB/s:", reads_.bytes_per_s, mib);
    take("written, MiB/s:", writes_.bytes_per_s, mib);
    take("ignored errors:", summary_.failed);
    take("total time:", summary_.duration_s);
    take("time elapsed:", summary_.duration_s);
    take("total number of events:", summary_.transactions);
    is_in_latencies_ |= summary_.transactions && lists("Latency response", line.substr(0, line.find(' ')));
    if (!is_in_latencies_) return std::nullopt;

    take_time("avg:", summary_.latency.mean);
    take_time("max:", summary_.latency.max);
    for (const auto& [percent, figure] :
         {std::pair{"50", &Latency::p50}, {"95", &Latency::p95}, {"99", &Latency::p99}}) {
        take_time(std::string(percent) + "th percentile:", summary_.latency.*figure);
        take_time("approx. " + std::string(percent) + " percentile:", summary_.latency.*figure);
    }
    if (!line.starts_with("sum:") && !line.starts_with("approx.")) return std::nullopt;

    LoadRun run{.kind = LoadKind::sysbench_summary};
    const double duration_s = summary_.duration_s.value_or(0);
    if (duration_s > 0) summary_.tps = summary_.transactions.value_or(0) / duration_s;
    if (writes_.bytes_per_s > 0) summary_.written_bytes = *writes_.bytes_per_s * duration_s;
    for (const JobResult& direction : {reads_, writes_}) {
        if (direction.per_s > 0) run.jobs.emplace_back(direction).is_paced = summary_.is_paced;
    }
    run.summary = summary_;
    *this = {};
    return run;
}

}  // namespace wbt
