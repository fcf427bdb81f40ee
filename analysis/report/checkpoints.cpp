#include "analysis/report/checkpoints.h"

#include <algorithm>
#include <limits>
#include <utility>

namespace wbt {
namespace {

constexpr double still_open = std::numeric_limits<double>::infinity();

}  // namespace

void CheckpointTracker::add(const Phase& phase) {
    const double now_s = to_seconds(phase.time - start_);
    if (phase.kind == PhaseKind::checkpoint_start || !in_progress()) {
        // One that never ended was cut short, and we cannot tell when.
        if (in_progress()) checkpoints_.pop_back();
        const bool seen_starting = phase.kind == PhaseKind::checkpoint_start;
        const double earliest_s = checkpoints_.empty() ? std::min(0.0, now_s) : checkpoints_.back().end_s;
        checkpoints_.push_back({.start_s = seen_starting ? now_s : earliest_s,
                                .end_s = still_open,
                                .sync_start_s = still_open,
                                .approximate = !seen_starting,
                                .reason = phase.reason});
        syncing_ = synced_ = false;
    }
    Checkpoint& checkpoint = checkpoints_.back();
    checkpoint.approximate |= phase.approximate;
    if (phase.kind == PhaseKind::checkpoint_start) return;
    if (!std::exchange(syncing_, true)) {
        checkpoint.sync_start_s = now_s;
        checkpoint.write_s = now_s - checkpoint.start_s;
    }
    if (phase.kind != PhaseKind::sync_start && !std::exchange(synced_, true))
        checkpoint.sync_s = now_s - checkpoint.sync_start_s;
    if (phase.kind == PhaseKind::checkpoint_end) {
        checkpoint.end_s = now_s;
        checkpoint.finished = true;
        checkpoint.bytes = phase.bytes;
    }
}

void CheckpointTracker::add(const Request& request) {
    if (!in_progress() || request.operation != Operation::write || request.origin->path.empty()) return;
    Checkpoint& checkpoint = checkpoints_.back();
    const Origin& origin = *request.origin;
    if (origin.cause == Cause::kernel_writeback) checkpoint.kernel_bytes += request.bytes;
    if (origin.detail == "sync_file_range") checkpoint.range_sync_bytes += request.bytes;
    if (origin.detail == "fsync") checkpoint.fsync_bytes += request.bytes;
}

std::string CheckpointTracker::phase_during(double from_s, double to_s) const {
    std::string phase;
    auto checkpoint = std::ranges::upper_bound(checkpoints_, from_s, {}, &Checkpoint::end_s);
    for (; checkpoint != checkpoints_.end() && checkpoint->start_s < to_s; ++checkpoint) {
        const auto overlap = [&](double from, double to) {
            return std::min(to, to_s) - std::max(from, from_s);
        };
        const double syncing = overlap(checkpoint->sync_start_s, checkpoint->end_s);
        // A sync phase is short and violent, so a little of it counts for more than the writes before it.
        if (syncing > 0 && syncing >= overlap(checkpoint->start_s, checkpoint->sync_start_s) / 10)
            return "sync";
        phase = "write";
    }
    return phase;
}

std::vector<Checkpoint> CheckpointTracker::finish(double end_s) {
    if (in_progress()) {
        const bool approximate = checkpoints_.back().approximate;
        add({.time = start_ + static_cast<Micros>(std::max(end_s, checkpoints_.back().start_s) * second),
             .kind = PhaseKind::checkpoint_end,
             .approximate = approximate});
        checkpoints_.back().finished = false;
    }
    return checkpoints_;
}

}  // namespace wbt
