#include "userspace/load/checkpoint_log.h"

namespace wbt::load {

Phase CheckpointLog::add(const CheckpointNote& note) {
    Phase phase{.time = note.time, .kind = note.kind};
    if (note.kind == PhaseKind::checkpoint_start) {
        records_.push_back({.start = note.time});
        phase.reason = note.for_log_volume ? "wal" : "time";
    } else if (!records_.empty()) {
        CheckpointRecord& record = records_.back();
        record.bytes = note.bytes;
        if (note.kind == PhaseKind::sync_start) record.sync_start = note.time;
        if (note.kind == PhaseKind::checkpoint_end) {
            record.end = note.time;
            phase.bytes = note.bytes;
        }
    }
    return phase;
}

std::vector<Phase> CheckpointLog::restart(Micros now) {
    const bool in_progress = !records_.empty() && !records_.back().end;
    records_.erase(records_.begin(), records_.end() - (in_progress ? 1 : 0));
    if (!in_progress) return {};
    std::vector<Phase> phases{{.time = now, .reason = "began in the warm-up", .approximate = true}};
    if (records_.back().sync_start)
        phases.push_back({.time = now, .kind = PhaseKind::sync_start, .approximate = true});
    return phases;
}

}  // namespace wbt::load
