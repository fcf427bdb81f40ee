// What the rules of advice work from. A rule never advises what the trace shows to be set already.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "analysis/report/report.h"

namespace wbt::advice {

// Work of one kind that took a large share of some waiting: the parts of one cause, detail and program.
struct Suspect {
    const Origin* origin = nullptr;  // of its largest part
    double ms = 0;
    double others_ms = 0;       // how much of that fell on processes other than its own
    double delayed_log_ms = 0;  // how much of that fell on syncs of PostgreSQL's WAL
    std::string charge;         // "kernel writeback (background) of ... was 64% of the stalled time"

    bool own() const { return others_ms < ms / 20; }
    bool is(Cause cause) const { return origin->cause == cause; }
    bool is(Cause cause, std::string_view detail) const { return is(cause) && origin->detail == detail; }
    std::string_view role() const { return origin->process ? origin->process->role : std::string_view(); }
    std::string_view comm() const { return origin->process ? origin->process->comm : std::string_view(); }

    // The action, with the charge and the grounds as its evidence.
    Advice advise(std::string action, const std::string& grounds) const;
};

// What is true of the whole run.
struct Facts {
    explicit Facts(const Report& finished);

    std::optional<std::string> setting(const std::string& key) const;

    // The first traced file system that is mounted with the option, or null.
    const FileSystem* mounted_with(std::string_view option) const;

    // The traced file system that holds the path, or null.
    const FileSystem* file_system_of(std::string_view path) const;

    const Report& report;
    Peaks peaks;
};

// Each returns its advice on the suspect, best first.
std::vector<Advice> on_postgres(const Facts& facts, const Suspect& suspect);
std::vector<Advice> on_load_driver(const Facts& facts, const Suspect& suspect);
std::vector<Advice> on_other_programs(const Facts& facts, const Suspect& suspect);
std::vector<Advice> on_system(const Facts& facts, const Suspect& suspect);

// For a report from logs alone, where the checkpoints are the only evidence.
std::vector<Advice> on_logged_checkpoints(const Facts& facts);

}  // namespace wbt::advice
