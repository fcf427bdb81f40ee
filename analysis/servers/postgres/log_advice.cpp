// Advice from PostgreSQL's log alone.
#include <fmt/core.h>

#include "analysis/base/text.h"
#include "analysis/servers/postgres/profile.h"

namespace wbt::postgres {

std::vector<Advice> Postgres::advise_without_trace(const Report& report) const {
    const auto spikes = std::ranges::count_if(report.intervals, &Interval::spike);
    const auto early = std::ranges::count_if(report.checkpoints, [](const Checkpoint& one) {
        return lists(one.reason, "wal") || lists(one.reason, "xlog");
    });
    const auto syncing = report.spikes_in(CheckpointPhase::sync);
    std::vector<Advice> advice;
    if (2 * syncing > spikes) {
        advice.push_back({"postgres.checkpoint_flush_after", "check that checkpoint_flush_after is not 0",
                          "SHOW checkpoint_flush_after;", "pages that change often are written more often",
                          fmt::format("{} of {} spikes fell in a checkpoint's sync phase", syncing, spikes)});
    }
    if (const auto during = report.spikes_in(CheckpointPhase::write) + syncing;
        early > 0 && 2 * during > spikes) {
        advice.push_back({"postgres.max_wal_size", "raise max_wal_size", "",
                          "disk space, and a longer recovery after a crash",
                          fmt::format("{} of {} spikes fell in checkpoints, and {} of {} "
                                      "checkpoints started early for lack of WAL space",
                                      during, spikes, early, report.checkpoints.size())});
    }
    return advice;
}

}  // namespace wbt::postgres
