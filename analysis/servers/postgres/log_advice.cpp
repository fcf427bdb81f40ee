// Advice from PostgreSQL's log alone.
#include <fmt/core.h>

#include <bit>

#include "analysis/servers/log_advice.h"
#include "analysis/servers/postgres/profile.h"

namespace wbt::postgres {
namespace {

// The defaults: a checkpoint is due every five minutes, and forced once the WAL since the last one is
// max_wal_size / (1 + checkpoint_completion_target).
constexpr double timeout_ms = 300'000, size_per_distance = 1.9;
constexpr double largest_advised_size = 64.0 * gib;

// Room for the WAL of a whole timeout, and at least four times what there is.
Advice more_wal(const Report& report, double apart_ms, const std::string& grounds) {
    const auto distance = logged_figure(report, "postgres", "distance");
    const double now = distance ? *distance * size_per_distance : gib;
    const double wanted =
        std::min(now * std::max(timeout_ms / apart_ms, 4.0), std::max(largest_advised_size, 2 * now));
    const std::uint64_t size =
        std::bit_ceil(static_cast<std::uint64_t>(std::ceil(std::max(wanted / gib, 1.0))));
    return {"postgres.max_wal_size", fmt::format("max_wal_size={}GB", size),
            alter_system("max_wal_size", fmt::format("{}GB", size)),
            "disk space, and a longer recovery after a crash",
            grounds + (distance ? ", with up to " + format_bytes(static_cast<std::uint64_t>(*distance)) +
                                      " of WAL between two"
                                : "; the value takes it to be at its default of 1GB")};
}

}  // namespace

std::vector<Advice> Postgres::advise_without_trace(const Report& report) const {
    const auto spikes = std::ranges::count_if(report.intervals, &Interval::spike);
    const auto early = std::ranges::count_if(report.checkpoints, &Checkpoint::is_forced_by_log);
    const auto syncing = report.spikes_in(CheckpointPhase::sync);
    const auto during = report.spikes_in(CheckpointPhase::write) + syncing;
    std::vector<Advice> advice;
    if (2 * syncing > spikes) {
        advice.push_back({"postgres.checkpoint_flush_after", "checkpoint_flush_after=256kB, if it is 0",
                          alter_system("checkpoint_flush_after", "256kB"),
                          "pages that change often are written more often",
                          fmt::format("{} of {} spikes fell in a checkpoint's sync phase", syncing, spikes)});
    }
    if (const LogNotice* warnings = notices_of(report, name, "frequent_checkpoints")) {
        const double apart_ms = warnings->total_ms / static_cast<double>(warnings->count);
        advice.push_back(
            more_wal(report, apart_ms > 0 ? apart_ms : timeout_ms,
                     fmt::format("the server gave {} of checkpoints {}", counted(warnings->count, "warning"),
                                 apart_ms > 0 ? format_ms(apart_ms) + " apart" : "in quick succession")));
    } else if (early > 0 && 2 * during > spikes) {
        advice.push_back(more_wal(report, timeout_ms,
                                  fmt::format("{} of {} spikes fell in checkpoints, and {} of {} checkpoints "
                                              "started early for lack of WAL space",
                                              during, spikes, early, report.checkpoints.size())));
    }
    return advice;
}

}  // namespace wbt::postgres
