#include "analysis/report/checkpoints.h"

#include <algorithm>
#include <limits>
#include <utility>

namespace wbt {
namespace {

constexpr double still_open = std::numeric_limits<double>::infinity();

}  // namespace

// Under open_datasync the write is the flush.
bool CheckpointTracker::is_commit(const Site& site) const {
    const bool may_flush = site.call == CallName::write || is_sync_call(site.call);
    return (site.call == CallName::log_wait || (may_flush && servers_.is_log(site.path))) &&
           servers_.is_felt(site);
}

// Only for work on the server's data: its log counts as an outsider's.
Job CheckpointTracker::job_behind(const Origin& origin) const {
    const Role role = servers_.role_of(Doer::of(origin));
    return role.job == Job::outsider || !role.profile->is_sole || servers_.is_log(origin.path) ? Job::outsider
                                                                                               : role.job;
}

// Without roles, all of the server's flushes of data during a checkpoint are taken for the checkpoint's.
bool CheckpointTracker::is_of_checkpointer(const Origin& origin) const {
    const Job job = job_behind(origin);
    return job == Job::checkpoints || (job == Job::unknown && origin.cause == Cause::app_flush);
}

std::span<Checkpoint> CheckpointTracker::overlapping(Span span) {
    const auto first =
        std::ranges::upper_bound(checkpoints_, to_seconds(span.from - start_), {}, &Checkpoint::end_s);
    return {first, std::ranges::lower_bound(first, checkpoints_.end(), to_seconds(span.to - start_), {},
                                            &Checkpoint::start_s)};
}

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
                                .reason = phase.reason,
                                .knows_write = !phase.may_lack_phases,
                                .knows_sync = !phase.may_lack_phases});
        syncing_ = synced_ = false;
        write_start_s_ = checkpoints_.back().start_s;
    }
    Checkpoint& checkpoint = checkpoints_.back();
    checkpoint.approximate |= phase.approximate;
    checkpoint.knows_write |= phase.kind == PhaseKind::sync_start;
    checkpoint.knows_sync |= phase.kind == PhaseKind::sync_end;
    if (phase.kind == PhaseKind::write_start) write_start_s_ = now_s;
    if (phase.kind == PhaseKind::checkpoint_start || phase.kind == PhaseKind::write_start) return;
    if (!std::exchange(syncing_, true)) {
        checkpoint.sync_start_s = now_s;
        checkpoint.write_s = now_s - write_start_s_;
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
    const Origin& origin = *request.origin;
    if (!in_progress() || request.operation != Operation::write || job_behind(origin) == Job::outsider)
        return;
    Checkpoint& checkpoint = checkpoints_.back();
    if (origin.cause == Cause::kernel_writeback) {
        checkpoint.kernel_bytes += request.bytes;
    } else if (origin.cause == Cause::app_flush && is_of_checkpointer(origin)) {
        if (origin.detail == Detail::sync_file_range) checkpoint.range_sync_bytes += request.bytes;
        if (origin.detail == Detail::fsync || origin.detail == Detail::fdatasync)
            checkpoint.fsync_bytes += request.bytes;
    }
}

void CheckpointTracker::add(const Site& site, Span span, const Blame& blame) {
    if (checkpoints_.empty() || !is_commit(site)) return;
    const std::span<Checkpoint> checkpoints = overlapping(span);
    for (const Share& share : blame.shares()) {
        if (checkpoints.empty() || !is_of_checkpointer(*share.origin)) continue;
        checkpoints.front().commit_stall_ms += share.amount / millisecond;
    }
}

void CheckpointTracker::add(const BlamedCall& call) {
    if (checkpoints_.empty() || !is_commit(*call.site)) return;
    for (Checkpoint& checkpoint : overlapping(call.span)) {
        checkpoint.worst_commit_ms = std::max(checkpoint.worst_commit_ms, to_ms(call.span.length()));
    }
}

CheckpointPhase CheckpointTracker::phase_during(double from_s, double to_s) const {
    CheckpointPhase phase = CheckpointPhase::none;
    auto checkpoint = std::ranges::upper_bound(checkpoints_, from_s, {}, &Checkpoint::end_s);
    for (; checkpoint != checkpoints_.end() && checkpoint->start_s < to_s; ++checkpoint) {
        const auto overlap = [&](double from, double to) {
            return std::min(to, to_s) - std::max(from, from_s);
        };
        const double syncing = overlap(checkpoint->sync_start_s, checkpoint->end_s);
        // A sync phase is short and violent, so a little of it counts for more than the writes before it.
        if (syncing > 0 && syncing >= overlap(checkpoint->start_s, checkpoint->sync_start_s) / 10)
            return CheckpointPhase::sync;
        phase = CheckpointPhase::write;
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
