// What the rules of advice work from.
#pragma once

#include "analysis/report/report.h"

namespace wbt {

// Work of one kind that took a large share of an incident: the parts of one cause, detail, program and job.
struct Suspect {
    const Origin* origin = nullptr;  // of its largest part
    std::string_view work;           // as in Role
    double ms = 0;
    double others_ms = 0;                // how much of that fell on others, or on its process's other work
    double delayed_log_ms = 0;           // how much of that fell on syncs of a server's log
    std::uint64_t burst = 0;             // the most of its bytes that one call waited for
    std::string charge;                  // "kernel writeback of what tar wrote was 64% of the hold-up"
    const Throttle* throttle = nullptr;  // the incident's

    bool own() const { return others_ms < ms / 20; }
    bool is(Cause cause) const { return origin->cause == cause; }
    bool is(Cause cause, Detail detail) const { return is(cause) && origin->detail == detail; }
    // Buffered data on its way out, whoever sent it.
    bool is_writeout() const {
        return is(Cause::kernel_writeback) || is(Cause::app_flush) ||
               is(Cause::journal, Detail::ordered_data);
    }
    bool is_traffic() const { return is_writeout() || is(Cause::other_io); }
    std::string_view role() const { return origin->process ? origin->process->role : std::string_view(); }
    std::string_view comm() const { return origin->process ? origin->process->comm : std::string_view(); }

    // Adds the harm, and the charge and the grounds as evidence.
    Advice advise(Advice piece, const std::string& grounds = "") const {
        piece.evidence = grounds.empty() ? charge : charge + "; " + grounds;
        piece.harm_ms = ms;
        return piece;
    }
};

inline Advice leaving(Advice piece, const std::optional<Pace>& pace) {
    piece.pace = pace;
    return piece;
}

// For advice that takes the suspect out of the commits' way.
inline Advice removing(Advice piece) {
    return leaving(std::move(piece), Pace());
}

// The MiB a second to allow a background job: half of the most that the disks have shown.
inline std::uint64_t job_mib_per_s(const Report& report) {
    return std::max<std::uint64_t>(static_cast<std::uint64_t>(report.peaks.bytes_per_s / 2) / mib, 1);
}

}  // namespace wbt
