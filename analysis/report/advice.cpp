// Finds the suspects of the incidents and of their stalls, and asks the profiles and the general rules about
// them.
#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "analysis/report/conclusions.h"
#include "analysis/report/parts.h"
#include "analysis/report/words.h"

namespace wbt {
namespace {

constexpr std::size_t most_pieces = 4;
constexpr double least_share_of_run = 0.1;
constexpr double least_share_of_stall = 0.3;
// Below this in all, there is nothing worth changing a setting for.
constexpr double least_ms = 50;

// A hundred backends are one suspect, whichever of its two routines the flusher was on.
std::string kind_of(const Servers& servers, const Origin& origin) {
    const auto file = servers.file_at(origin.path);
    const Process nobody;
    const Process& process = origin.process ? *origin.process : nobody;
    return fmt::format("{}/{}/{}/{}/{}", name_of(origin.cause),
                       name_of(origin.detail == Detail::periodic ? Detail::background : origin.detail),
                       process.comm, process.role, file ? file->kind : "");
}

class Lineup {
  public:
    Lineup(const Servers& servers, const std::vector<Part>& parts)
        : servers_(servers), whole_ms_(total_ms(parts)) {
        for (const Part& part : parts) {
            Suspect& suspect =
                suspects_.try_emplace(kind_of(servers, *part.origin), Suspect{part.origin.get()})
                    .first->second;
            suspect.ms += part.ms;
            if (!part.is_by_itself()) suspect.others_ms += part.ms;
        }
    }

    void note_log_delays(const Stall& stall) {
        if (stall.site->call != CallName::log_wait && !servers_.is_log(stall.site->path)) return;
        for (const Part& part : stall.blame) {
            const auto suspect = suspects_.find(kind_of(servers_, *part.origin));
            if (suspect != suspects_.end()) suspect->second.delayed_log_ms += part.ms;
        }
    }

    // Largest first. `whole` names the waiting.
    std::vector<Suspect> charged(double least_share, std::string_view whole) const {
        std::vector<Suspect> charged;
        for (auto [kind, suspect] : suspects_) {
            if (suspect.ms < least_ms || suspect.ms < least_share * whole_ms_) continue;
            if (suspect.own() && role_of(*suspect.origin).flushes_routinely) continue;
            suspect.charge = fmt::format("{} was {} of {}", work_words(*suspect.origin),
                                         percent_words(suspect.ms, whole_ms_), whole);
            charged.push_back(std::move(suspect));
        }
        std::ranges::stable_sort(charged, std::greater{}, &Suspect::ms);
        return charged;
    }

  private:
    Role role_of(const Origin& origin) const {
        return origin.process ? servers_.role_of(*origin.process, origin.path) : Role();
    }

    std::string work_words(const Origin& origin) const {
        if (!origin.process) return cause_words(origin);
        const Process& process = *origin.process;
        const std::string who = process.role.empty()       ? std::string(process.comm)
                                : role_of(origin).is_crowd ? process.role + "s"
                                                           : "the " + process.role;
        if (origin.cause == Cause::kernel_writeback)
            return fmt::format("kernel writeback of what {} wrote", who);
        return fmt::format(
            "{} by {}", origin.cause == Cause::app_flush ? name_of(origin.detail) : cause_words(origin), who);
    }

    const Servers& servers_;
    double whole_ms_;
    std::map<std::string, Suspect> suspects_;
};

// The best piece on each suspect, then the second best, and so on.
std::vector<Advice> advice_on(const Report& report, const Servers& servers,
                              const std::vector<Suspect>& suspects, std::size_t limit) {
    std::multimap<std::size_t, Advice> by_rank;
    for (const Suspect& suspect : suspects) {
        std::size_t rank = 0;
        for (const Profile* profile : all_profiles()) {
            for (const Advice& piece : profile->advise(servers.described(*profile), report, suspect))
                by_rank.emplace(rank++, piece);
        }
        for (const Advice& piece : general_advice(report, suspect)) by_rank.emplace(rank++, piece);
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

void add_advice(Report& report) {
    if (!report.metadata.traced) {
        for (const Profile* profile : all_profiles())
            std::ranges::move(profile->advise_without_trace(report), std::back_inserter(report.advice));
        return;
    }
    const Servers servers(report.metadata);
    std::vector<Part> culprits;
    for (const Incident& incident : report.incidents) {
        if (incident.storage == true)
            culprits.insert(culprits.end(), incident.culprits.begin(), incident.culprits.end());
    }
    if (culprits.empty()) return;
    std::ranges::stable_sort(culprits, std::greater{}, &Part::ms);
    Lineup of_run(servers, culprits);
    for (Incident& incident : report.incidents) {
        if (incident.storage != true) continue;
        Lineup of_incident(servers, incident.culprits);
        for (Stall& stall : report.stalls) {
            const double end_s = stall.start_s + stall.duration_ms / 1000;
            if (end_s <= incident.start_s || stall.start_s >= incident.end_s) continue;
            Lineup of_stall(servers, stall.blame);
            for (Lineup* lineup : {&of_stall, &of_incident, &of_run}) lineup->note_log_delays(stall);
            stall.advice =
                advice_on(report, servers, of_stall.charged(least_share_of_stall, "this stall"), 1);
        }
        incident.advice =
            advice_on(report, servers, of_incident.charged(least_share_of_run, "this incident"), most_pieces);
    }
    report.advice =
        advice_on(report, servers, of_run.charged(least_share_of_run, "the hold-up"), most_pieces);
}

}  // namespace wbt
