// Advice on how programs write: the load driver, and programs whose settings the trace does not hold.
#include <fmt/core.h>

#include "analysis/report/advice_rules.h"

namespace wbt::advice {
namespace {

bool is_load_driver(const Facts& facts, const Suspect& suspect) {
    return facts.setting("load.pacing") && suspect.comm().starts_with("wbt-");
}

}  // namespace

std::vector<Advice> on_load_driver(const Facts& facts, const Suspect& suspect) {
    const bool is_written_data = suspect.is(Cause::kernel_writeback) || suspect.is(Cause::app_flush);
    if (!is_load_driver(facts, suspect) || !is_written_data) return {};
    if (suspect.comm() == facts.setting("load.comm")) {
        const auto flush_after = parse_size(facts.setting("load.backend-flush-after").value_or(""));
        const auto buffers = parse_size(facts.setting("load.shared-buffers").value_or(""));
        if (!suspect.is(Cause::kernel_writeback) || flush_after.value_or(1) != 0 || buffers.value_or(0) == 0)
            return {};
        return {suspect.advise("--backend-flush-after 256kB", "the run had it off")};
    }
    const std::string pacing = facts.setting("load.pacing").value_or("");
    if (suspect.own() || pacing == "adaptive") return {};
    return {suspect.advise(pacing == "bounded" ? "--pacing adaptive" : "--pacing bounded",
                           "the run had --pacing " + pacing)};
}

std::vector<Advice> on_other_programs(const Facts& facts, const Suspect& suspect) {
    const std::string_view program = suspect.comm();
    if (program.empty() || !suspect.role().empty() || is_load_driver(facts, suspect)) return {};
    const std::string& detail = suspect.origin->detail;
    if (suspect.is(Cause::app_flush, "sync") || suspect.is(Cause::app_flush, "syncfs")) {
        return {
            suspect.advise(fmt::format("have {} fsync its own files instead of calling {}", program, detail),
                           "that call writes out everyone's dirty data at once")};
    }
    const bool left_it_dirty =
        suspect.is(Cause::kernel_writeback) || suspect.is(Cause::journal, "ordered_data");
    const bool flushed_it = suspect.is(Cause::app_flush) && detail != "o_sync";
    if ((program == "postgres" || program == "postmaster") && (left_it_dirty || flushed_it)) {
        if (facts.setting("postgres.version")) return {};
        return {suspect.advise("record again with --postgres DATADIR",
                               "the trace lacks the server's roles and settings")};
    }
    if (suspect.own()) return {};
    if (left_it_dirty || flushed_it) {
        return {suspect.advise(
            fmt::format(
                "have {} write out as it goes: wait for each MiB with sync_file_range, or use O_DIRECT",
                program),
            "")};
    }
    if (suspect.is(Cause::other_io, "direct_write") || suspect.is(Cause::other_io, "read")) {
        return {suspect.advise(
            fmt::format("have {} keep less I/O in flight, or cap its cgroup with io.max", program), "")};
    }
    return {};
}

}  // namespace wbt::advice
