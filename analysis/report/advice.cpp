// Finds the suspects of each incident, asks the profiles and the general rules about them, and ranks the
// advice.
#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "analysis/report/conclusions.h"
#include "analysis/report/parts.h"
#include "analysis/report/words.h"

namespace wbt {
namespace {

constexpr std::size_t most_pieces = 3;
constexpr double least_share_of_incident = 0.1;
constexpr double main_share = 0.3;  // of a stall, or of an incident
// Below this in all, there is nothing worth changing a setting for.
constexpr double least_ms = 50;

// Equal pieces become one, for the harm of them all. Ties keep their order, which is cheapest first.
std::vector<Advice> ranked(const std::vector<Advice>& pieces) {
    std::vector<Advice> merged;
    for (const Advice& piece : pieces) {
        const auto same = std::ranges::find(merged, piece.action, &Advice::action);
        if (same == merged.end()) {
            merged.push_back(piece);
        } else {
            same->harm_ms += piece.harm_ms;
        }
    }
    std::ranges::stable_sort(merged, std::greater{}, &Advice::harm_ms);
    merged.resize(std::min(merged.size(), most_pieces));
    return merged;
}

class Lineup {
  public:
    Lineup(const Report& report, const Servers& servers, const Incident& incident)
        : report_(report), servers_(servers), whole_ms_(total_ms(incident.culprits)) {
        for (const Part& part : incident.culprits) {
            const Origin& origin = *part.origin;
            const Suspect first{.origin = &origin,
                                .work = servers.role_of(Doer::of(origin)).work,
                                .throttle = incident.throttle ? &*incident.throttle : nullptr};
            Suspect& suspect = suspects_.try_emplace(kind_of(origin), first).first->second;
            suspect.ms += part.ms;
            if (!part.is_by_itself()) suspect.others_ms += part.ms;
        }
    }

    void add(const Stall& stall) {
        const bool is_on_log = stall.site->call == CallName::log_wait || servers_.is_log(stall.site->path);
        std::map<Suspect*, std::uint64_t> bytes;
        for (const Part& part : stall.blame) {
            const auto suspect = suspects_.find(kind_of(*part.origin));
            if (suspect == suspects_.end()) continue;
            if (is_on_log) suspect->second.delayed_log_ms += part.ms;
            suspect->second.burst = std::max(suspect->second.burst, bytes[&suspect->second] += part.bytes);
        }
    }

    // All the advice, that on the largest suspect first.
    std::vector<Advice> advise() {
        std::vector<std::pair<const std::string, Suspect>*> largest_first;
        for (auto& entry : suspects_) largest_first.push_back(&entry);
        std::ranges::stable_sort(largest_first, std::greater{},
                                 [](const auto* one) { return one->second.ms; });
        std::vector<Advice> all;
        for (auto* entry : largest_first) {
            Suspect& suspect = entry->second;
            if (suspect.ms < std::max(least_ms, least_share_of_incident * whole_ms_)) break;
            const std::vector<Advice> pieces = advice_on(suspect);
            if (!pieces.empty()) best_[entry->first] = pieces[0];
            all.insert(all.end(), pieces.begin(), pieces.end());
        }
        return all;
    }

    // The best piece on the stall's main cause, once advise() has run.
    std::vector<Advice> advise(const Stall& stall) const {
        std::map<std::string, double> by_kind;
        for (const Part& part : stall.blame) {
            if (!part.is_own_flush()) by_kind[kind_of(*part.origin)] += part.ms;
        }
        const auto top = std::ranges::max_element(by_kind, {}, [](const auto& one) { return one.second; });
        if (top == by_kind.end() || top->second < std::max(least_ms, main_share * stall.duration_ms) ||
            !best_.contains(top->first))
            return {};
        return {best_.at(top->first)};
    }

  private:
    // A hundred backends are one suspect, whichever of its two routines the flusher was on.
    std::string kind_of(const Origin& origin) const {
        const auto file = servers_.file_at(origin.path);
        const Doer doer = Doer::of(origin);
        return fmt::format("{}/{}/{}/{}/{}/{}", name_of(origin.cause),
                           name_of(origin.detail == Detail::periodic ? Detail::background : origin.detail),
                           doer.process.comm, doer.process.role, servers_.role_of(doer).work,
                           file ? file->kind : "");
    }

    std::vector<Advice> advice_on(Suspect& suspect) const {
        const Role role = servers_.role_of(Doer::of(*suspect.origin));
        if (suspect.own() && role.flushes_routinely) return {};
        suspect.charge = fmt::format("{} was {} of the hold-up", work_words(*suspect.origin, role),
                                     percent_words(suspect.ms, whole_ms_));
        std::vector<Advice> pieces;
        if (role.profile != nullptr) pieces = role.profile->advise(*role.server, report_, suspect);
        if (pieces.empty()) pieces = general_advice(report_, suspect, role);
        if (pieces.empty() && suspect.ms >= main_share * whole_ms_) {
            if (const auto piece = advice_on_job(suspect, role)) pieces.push_back(*piece);
        }
        return pieces;
    }

    static std::string work_words(const Origin& origin, const Role& role) {
        if (!origin.process) return cause_words(origin);
        const Process& process = *origin.process;
        const std::string who = !process.role.empty()
                                    ? (role.is_crowd ? process.role + "s" : "the " + process.role)
                                : role.work.empty() ? std::string(process.comm)
                                                    : fmt::format("the {} of {}", role.work, process.comm);
        if (origin.cause == Cause::kernel_writeback)
            return fmt::format("kernel writeback of what {} wrote", who);
        return fmt::format(
            "{} by {}", origin.cause == Cause::app_flush ? name_of(origin.detail) : cause_words(origin), who);
    }

    const Report& report_;
    const Servers& servers_;
    double whole_ms_;
    std::map<std::string, Suspect> suspects_;
    std::map<std::string, Advice> best_;
};

}  // namespace

void add_advice(Report& report) {
    std::vector<Advice> all;
    if (!report.metadata.traced) {
        for (const Profile* profile : all_profiles())
            std::ranges::move(profile->advise_without_trace(report), std::back_inserter(all));
    }
    const Servers servers(report.metadata);
    std::vector<Incident*> worst_first;
    for (Incident& incident : report.incidents) {
        if (incident.storage == true) worst_first.push_back(&incident);
    }
    std::ranges::stable_sort(worst_first, std::greater{}, &Incident::worst_ms);
    for (Incident* incident : worst_first) {
        std::vector<Stall*> stalls;
        Lineup lineup(report, servers, *incident);
        for (Stall& stall : report.stalls) {
            if (stall.start_s + stall.duration_ms / 1000 <= incident->start_s ||
                stall.start_s >= incident->end_s)
                continue;
            stalls.push_back(&stall);
            lineup.add(stall);
        }
        const std::vector<Advice> pieces = lineup.advise();
        incident->advice = ranked(pieces);
        all.insert(all.end(), pieces.begin(), pieces.end());
        for (Stall* stall : stalls) stall->advice = lineup.advise(*stall);
    }
    report.advice = ranked(all);
}

}  // namespace wbt
