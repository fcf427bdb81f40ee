#include "analysis/report/advice.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <numeric>

#include "analysis/base/text.h"
#include "analysis/report/advice_rules.h"
#include "analysis/report/verdict.h"
#include "analysis/report/words.h"
#include "analysis/trace/postgres_files.h"

namespace wbt::advice {
namespace {

constexpr std::size_t most_pieces = 4;
constexpr double least_share_of_run = 0.1;
constexpr double least_share_of_stall = 0.3;
// Below this in all, there is nothing worth changing a setting for.
constexpr double least_ms = 50;

bool is_log_sync(const Metadata& metadata, const Site& site) {
    const auto file = postgres_file(metadata, site.path);
    return site.call == "log_wait" || (file && file->kind == "WAL");
}

// A hundred backends are one suspect, whichever of its two routines the flusher was on.
std::string kind_of(const Metadata& metadata, const Origin& origin) {
    const auto file = postgres_file(metadata, origin.path);
    const Process nobody;
    const Process& process = origin.process ? *origin.process : nobody;
    return fmt::format("{}/{}/{}/{}/{}", name_of(origin.cause),
                       origin.detail == "periodic" ? "background" : origin.detail, process.comm, process.role,
                       file ? file->kind : "");
}

class Lineup {
  public:
    Lineup(const Metadata& metadata, const std::vector<Part>& parts) : metadata_(metadata) {
        for (const Part& part : parts) {
            Suspect& suspect =
                suspects_.try_emplace(kind_of(metadata, *part.origin), Suspect{part.origin.get()})
                    .first->second;
            suspect.ms += part.ms;
            if (!part.own) suspect.others_ms += part.ms;
        }
        whole_ms_ =
            std::transform_reduce(parts.begin(), parts.end(), 0.0, std::plus{}, std::mem_fn(&Part::ms));
    }

    void note_log_delays(const Stall& stall) {
        if (!is_log_sync(metadata_, *stall.site)) return;
        for (const Part& part : stall.blame) {
            const auto suspect = suspects_.find(kind_of(metadata_, *part.origin));
            if (suspect != suspects_.end()) suspect->second.delayed_log_ms += part.ms;
        }
    }

    // Largest first. `whole` names the waiting.
    std::vector<Suspect> charged(double least_share, std::string_view whole) const {
        std::vector<Suspect> charged;
        for (auto [kind, suspect] : suspects_) {
            if (suspect.ms < least_ms || suspect.ms < least_share * whole_ms_) continue;
            // Nobody minds that a background process waits for its own flush.
            if (suspect.own() && (suspect.role() == "checkpointer" || suspect.role() == "background writer"))
                continue;
            suspect.charge = fmt::format("{} was {} of {}", work_words(*suspect.origin),
                                         percent_words(suspect.ms, whole_ms_), whole);
            charged.push_back(std::move(suspect));
        }
        std::ranges::stable_sort(charged, std::greater{}, &Suspect::ms);
        return charged;
    }

  private:
    static std::string work_words(const Origin& origin) {
        if (!origin.process) return cause_words(origin);
        const Process& process = *origin.process;
        const std::string who = process.role.empty()        ? process.comm
                                : process.role == "backend" ? "backends"
                                                            : "the " + process.role;
        if (origin.cause == Cause::kernel_writeback)
            return fmt::format("kernel writeback of what {} wrote", who);
        return fmt::format("{} by {}", origin.cause == Cause::app_flush ? origin.detail : cause_words(origin),
                           who);
    }

    const Metadata& metadata_;
    std::map<std::string, Suspect> suspects_;
    double whole_ms_ = 0;
};

// The best piece on each suspect, then the second best, and so on.
std::vector<Advice> advice_on(const Facts& facts, const std::vector<Suspect>& suspects, std::size_t limit) {
    std::multimap<std::size_t, Advice> by_rank;
    for (const Suspect& suspect : suspects) {
        std::size_t rank = 0;
        for (const auto rules : {on_postgres, on_load_driver, on_other_programs, on_system}) {
            for (Advice& piece : rules(facts, suspect)) by_rank.emplace(rank++, std::move(piece));
        }
    }
    std::vector<Advice> chosen;
    for (const auto& [rank, piece] : by_rank) {
        if (chosen.size() < limit && std::ranges::count(chosen, piece.action, &Advice::action) == 0) {
            chosen.push_back(piece);
        }
    }
    return chosen;
}

}  // namespace

Advice Suspect::advise(std::string action, const std::string& grounds) const {
    return {std::move(action), grounds.empty() ? charge : charge + "; " + grounds};
}

Facts::Facts(const Report& finished) : report(finished), peaks(report.forgotten_peaks) {
    for (const Interval& interval : report.intervals) peaks.add(interval, interval.end_s - interval.start_s);
}

std::optional<std::string> Facts::setting(const std::string& key) const {
    const auto found = report.metadata.settings.find(key);
    return found == report.metadata.settings.end() ? std::nullopt : std::optional(found->second);
}

const FileSystem* Facts::mounted_with(std::string_view option) const {
    for (const FileSystem& system : report.metadata.file_systems) {
        if (std::ranges::count(split(system.options, ','), option) > 0) return &system;
    }
    return nullptr;
}

const FileSystem* Facts::file_system_of(std::string_view path) const {
    const FileSystem* deepest = nullptr;
    for (const FileSystem& system : report.metadata.file_systems) {
        const std::string& point = system.mount_point;
        const bool holds = point == "/" || path == point || path.starts_with(point + '/');
        if (holds && (!deepest || point.size() > deepest->mount_point.size())) deepest = &system;
    }
    return deepest;
}

}  // namespace wbt::advice

void wbt::add_advice(Report& report) {
    using namespace advice;
    const Facts facts(report);
    if (!report.metadata.traced) {
        report.advice = on_logged_checkpoints(facts);
        return;
    }
    const bool all_waiting = short_waits_prevail(report);
    Lineup of_run(report.metadata, all_waiting ? report.blame : report.stalled_blame);
    for (Stall& stall : report.stalls) {
        Lineup of_stall(report.metadata, stall.blame);
        of_stall.note_log_delays(stall);
        of_run.note_log_delays(stall);
        stall.advice = advice_on(facts, of_stall.charged(least_share_of_stall, "this stall"), 1);
    }
    report.advice =
        advice_on(facts, of_run.charged(least_share_of_run, all_waiting ? "the waiting" : "the stalled time"),
                  most_pieces);
}
