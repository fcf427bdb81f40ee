// What the rules of advice work from. A rule never advises what the trace shows to be set already.
#pragma once

#include "analysis/report/report.h"

namespace wbt {

// Work of one kind that took a large share of some waiting: the parts of one cause, detail and program.
struct Suspect {
    const Origin* origin = nullptr;  // of its largest part
    double ms = 0;
    double others_ms = 0;       // how much of that fell on processes other than its own
    double delayed_log_ms = 0;  // how much of that fell on syncs of a server's log
    std::string charge;         // "kernel writeback (background) of ... was 64% of the stalled time"

    bool own() const { return others_ms < ms / 20; }
    bool is(Cause cause) const { return origin->cause == cause; }
    bool is(Cause cause, Detail detail) const { return is(cause) && origin->detail == detail; }
    std::string_view role() const { return origin->process ? origin->process->role : std::string_view(); }
    std::string_view comm() const { return origin->process ? origin->process->comm : std::string_view(); }

    // The action, with the charge and the grounds as its evidence.
    Advice advise(std::string action, const std::string& grounds = "") const {
        return {std::move(action), grounds.empty() ? charge : charge + "; " + grounds};
    }
};

}  // namespace wbt
