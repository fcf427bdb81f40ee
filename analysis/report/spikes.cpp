#include "analysis/report/spikes.h"

namespace wbt {
namespace {

// Waiting explains a spike when it has grown and is a real share of it. A transaction makes several calls,
// so one stall need not be all of its latency. Sums are steadier than single stalls, and need less.
constexpr double stall_share = 1.0 / 4, stall_growth = 2, waiting_share = 1.0 / 5, waiting_growth = 1.5;
// When a pile-up is released, many calls queue behind each other, yet each is short beside the latency.
constexpr double call_share = 1.0 / 10;
// A queue drains while new work arrives, so its last transaction can be somewhat later than its first.
constexpr double backlog_growth = 1.2;
// Clients that wait on storage for this much of the time may be asking for more than it has.
constexpr double saturated_share = 0.8;
constexpr double long_lock_wait_ms = 1000;
constexpr std::size_t most_remembered = 4096;

// Empty when the waits do not tell.
std::optional<bool> is_storage(const Blame& culprits) {
    double storage = 0, not_storage = 0;
    for (const Share& share : culprits.shares()) {
        const Origin& origin = *share.origin;
        if (origin.cause == Cause::cpu || origin.detail == Detail::wal_write ||
            origin.detail == Detail::elsewhere) {
            not_storage += share.amount;
        } else if (origin.cause != Cause::unexplained || origin.detail == Detail::before_trace ||
                   origin.detail == Detail::unknown_origin) {
            storage += share.amount;
        }
    }
    if (storage > culprits.total() / 3) return true;
    return not_storage > culprits.total() / 2 ? std::optional(false) : std::nullopt;
}

void add_votes(Blame& blame, const Votes& votes, double ms) {
    if (ms > 0 && votes.total() > 0) blame.add(votes, ms * millisecond / votes.total());
}

void add_threads(const Crew& crew, Judgement& judgement, double more_ms = 0) {
    const auto threads = static_cast<double>(crew.threads.size());
    for (const auto& [tid, thread] : crew.threads)
        judgement.held_up.emplace_back(thread).ms += more_ms / threads;
    // Short calls are not timed one by one.
    const double mean_ms = crew.calls >= 2 * threads ? crew.burden.total() / crew.calls : 0;
    judgement.worst_ms = std::max(judgement.worst_ms, crew.longest_ms > 0 ? crew.longest_ms : mean_ms);
    if (crew.name.audience == Audience::blocked) judgement.blocked_ms += crew.burden.total();
    judgement.charged.push_back(crew.name);
}

// The disk that holds up call after call of the crew, if one does.
OriginRef slowed_disk(const Crew* crew) {
    if (crew == nullptr || crew->burden.foreign <= crew->burden.own ||
        crew->burden.foreign <= 4 * crew->longest_hold_ms * static_cast<double>(crew->threads.size()))
        return nullptr;
    const auto& shares = crew->interference.shares();
    const auto top = std::ranges::max_element(shares, {}, &Share::amount);
    return top != shares.end() && top->origin->cause == Cause::device ? top->origin : nullptr;
}

// A disk is known to have turned slow only after up to a second. Until then, what it added looked like the
// price of the crew's own bytes. `later` is the crew in this interval or the next.
void charge(const Holdup& holdup, Judgement& judgement, const Crew* later = nullptr) {
    const OriginRef disk = slowed_disk(later != nullptr ? later : holdup.crew);
    if (disk) judgement.culprits.add(disk, holdup.dearer_ms * millisecond);
    add_votes(judgement.culprits, holdup.crew->interference, holdup.excess_ms);
    add_threads(*holdup.crew, judgement, disk ? holdup.dearer_ms : 0);
    judgement.harm_ms = std::max(judgement.harm_ms, holdup.thread_ms);
    judgement.longest_hold_ms = std::max(judgement.longest_hold_ms, holdup.longest_ms());
    judgement.storage = is_storage(judgement.culprits);
}

void charge_throttle(const Throttles::Verdict& verdict, Judgement& judgement) {
    judgement.throttle = verdict.throttle;
    judgement.culprits.add(verdict.culprits);
    for (const auto& [tid, client] : verdict.clients) judgement.held_up.push_back(client);
    judgement.harm_ms = std::max(judgement.harm_ms, verdict.throttle.ms);
    judgement.longest_hold_ms = std::max(judgement.longest_hold_ms, verdict.longest_ms);
    judgement.worst_ms = std::max(judgement.worst_ms, verdict.longest_ms);
    judgement.storage = judgement.culprits.shares().empty() ? false : is_storage(judgement.culprits);
}

void charge_own_work(const Holdup& holdup, Judgement& judgement) {
    const Crew& crew = *holdup.crew;
    Votes votes = crew.own;
    votes.add(crew.interference);
    add_votes(
        judgement.culprits, votes,
        std::max(crew.burden.total() - holdup.usual_ms, std::min(crew.burden.total(), crew.longest_ms)));
    add_threads(crew, judgement);
    judgement.storage = is_storage(judgement.culprits);
}

// Such a crew's hold-up is an incident even where the load shows nothing.
bool counts_by_itself(const Holdup& holdup, const std::optional<LoadSample>& load) {
    if (!holdup.stands_out()) return false;
    if (!load || holdup.crew->name.audience == Audience::replay) return true;
    // The load may never have been seen without it.
    const double latency_ms = load->latency.mean.value_or(load->latency.p95.value_or(0));
    const double foreign_ms = holdup.per_call(holdup.crew->burden.foreign);
    return holdup.is_swamped() && latency_ms >= foreign_ms / 2;
}

// Those who waited behind the charged threads are held up, as are those in a lock's queue where storage is
// not the cause.
void add_uncharged(const Crews& crews, bool beside_load, Judgement& judgement) {
    const auto add = [&](const HeldUpRows& rows, bool counts) {
        for (const auto& [tid, thread] : rows)
            (counts && thread.ms >= noticeable_ms ? judgement.held_up : judgement.waited).push_back(thread);
    };
    add(crews.blocked, judgement.storage != true);
    for (const auto& [tid, thread] : crews.blocked) {
        if (judgement.storage != true) judgement.worst_ms = std::max(judgement.worst_ms, thread.longest_ms);
    }
    for (const Crew& crew : crews.all()) {
        if (std::ranges::count(judgement.charged, crew.name) == 0 &&
            !(beside_load && crew.name.audience == Audience::neighbour))
            add(crew.threads, crew.name.follows && !judgement.culprits.shares().empty());
    }
}

// Without a load, only the server shows that its clients queue for a lock.
void judge_lock_queue(const HeldUpRows& blocked, Judgement& judgement) {
    for (const auto& [tid, thread] : blocked) {
        if (thread.longest_ms < long_lock_wait_ms) continue;
        judgement.stands_out = true;
        judgement.storage = false;
        judgement.harm_ms = std::max(judgement.harm_ms, thread.ms);
        judgement.longest_hold_ms = std::max(judgement.longest_hold_ms, thread.longest_ms);
    }
}

// The holder of a lock shows only as it lets go. Until then it may be whoever is waiting on storage.
bool may_be_behind_storage(const OpenInterval& interval) {
    const auto is_open = [](const auto& row) { return !row.second.behind && row.second.ms >= noticeable_ms; };
    double waited_ms = 0;
    for (const Crew& crew : interval.crews.all()) {
        for (const auto& [tid, thread] : crew.threads) {
            if (!thread.site->process->role.empty()) waited_ms = std::max(waited_ms, crew.burden.total());
        }
    }
    return waited_ms >= stall_share * to_ms(interval.span.length()) &&
           std::ranges::any_of(interval.crews.blocked, is_open);
}

}  // namespace

std::vector<Holdup> SpikeJudge::holdups_of(const OpenInterval& interval, Upcoming upcoming,
                                           bool beside_load) {
    std::vector<Holdup> holdups;
    const double now_s = to_seconds(interval.span.to);
    for (const Crew& crew : interval.crews.all()) {
        if (crew.name.follows || (beside_load && crew.name.audience == Audience::neighbour)) continue;
        Usual& usual = crews_[crew.name];
        usual.age_to(now_s);
        const auto typical = usual.typical([&] {
            std::vector<Usual::Figures> later;
            for (const OpenInterval& each : upcoming) {
                const Crew* same = each.crews.find(crew.name);
                if (const auto figures =
                        same ? figures_of(*same, to_seconds(each.span.length())) : std::nullopt)
                    later.push_back(*figures);
            }
            return later;
        });
        holdups.push_back(holdup_of(crew, to_seconds(interval.span.length()), typical,
                                    !programs_.contains(crew.name.program)));
    }
    return holdups;
}

void SpikeJudge::explain(const LoadSample& load, const LoadSpike& spike, std::span<const Holdup> holdups,
                         const std::optional<Throttles::Verdict>& throttled, Judgement& judgement) const {
    const double length_ms = to_ms(load.duration);
    const double needed_ms = stall_share * std::min(spike.harm_ms, length_ms);
    const auto is_slow_enough = [&](const Holdup& holdup) {
        return holdup.per_call(holdup.crew->burden.total()) >= call_share * spike.mean_excess_ms;
    };
    const auto interferes = [&](const Holdup& holdup) {
        const Burden& burden = holdup.crew->burden;
        return holdup.longest_ms() >= needed_ms ||
               (holdup.by_every_call && (burden.foreign > burden.shared || is_slow_enough(holdup)));
    };
    double explained_ms = 0, waited_ms = 0, usual_ms = 0, longest_ms = 0;
    for (const Holdup& holdup : holdups) {
        if (interferes(holdup)) explained_ms += std::max(holdup.excess_ms, holdup.longest_ms());
        waited_ms += holdup.crew->burden.total();
        usual_ms += holdup.usual_ms;
        longest_ms = std::max(longest_ms, holdup.crew->longest_ms);
    }
    const bool is_throttled = throttled && throttled->throttle.ms >= needed_ms;
    if (is_throttled || (explained_ms >= needed_ms && explained_ms > 0)) {
        if (is_throttled) charge_throttle(*throttled, judgement);
        for (const Holdup& holdup : holdups) {
            if (holdup.stands_out()) charge(holdup, judgement);
        }
        return;
    }

    // Transactions that queued up finish late afterwards, and later still for as long as the cause goes on.
    // Their rush of I/O is an effect.
    const bool saturated = waited_ms >= saturated_share * std::max(length_ms, usual_ms);
    const double still_held_ms = std::max({longest_ms, waited_ms - usual_ms, saturated ? length_ms : 0});
    const bool is_backlog =
        previous_.stood_out && load.transactions > 0 &&
        (!previous_.explained ||
         worst_latency(load) <= backlog_growth * previous_.worst_ms + noticeable_ms + still_held_ms);
    judgement.storage = is_backlog ? previous_.storage : false;
    if (is_backlog) return;

    // More may have been asked of a disk that was at its limit already.
    bool in_doubt = saturated && spike.is_even;
    const bool has_grown = waited_ms >= waiting_growth * usual_ms + waiting_share * length_ms;
    for (const Holdup& holdup : holdups) {
        const bool is_long =
            holdup.crew->longest_ms >= std::max(needed_ms, stall_growth * holdup.usual_longest_ms);
        if (!is_long && !(has_grown && is_slow_enough(holdup))) continue;
        if (holdup.is_newcomer && !knows_clients_) {
            in_doubt = true;  // its work may have nothing to do with the load
        } else {
            charge_own_work(holdup, judgement);
        }
    }
    if (in_doubt && judgement.culprits.shares().empty()) judgement.storage.reset();
}

void SpikeJudge::learn(const OpenInterval& interval) {
    const double now_s = to_seconds(interval.span.to);
    if (interval.facts.load) load_.learn(now_s, figures_of(*interval.facts.load));
    for (const Crew& crew : interval.crews.all()) {
        if (crew.name.follows) continue;
        if (const auto figures = figures_of(crew, to_seconds(interval.span.length()))) {
            crews_[crew.name].learn(now_s, *figures);
            programs_.insert(crew.name.program);
        }
    }
}

Judgement SpikeJudge::judge(const OpenInterval& interval, Upcoming upcoming) {
    const double now_s = to_seconds(interval.span.to);
    const std::optional<LoadSample>& load = interval.facts.load;
    if (crews_.size() > most_remembered) crews_.clear(), programs_.clear();
    if (load) load_seen_at_s_ = now_s;
    // Just before or after a load, a neighbour's waiting is no more a spike than during it.
    const bool beside_load =
        now_s - load_seen_at_s_ <= baseline_reach ||
        std::ranges::any_of(upcoming, [](const OpenInterval& each) { return each.facts.load.has_value(); });
    const std::vector<Holdup> holdups = holdups_of(interval, upcoming, beside_load);

    Judgement judgement{.has_load = load.has_value(), .files = interval.files, .strain = interval.strain};
    const auto throttled = interval.crews.throttles.worst(to_ms(interval.span.length()));
    load_.age_to(now_s);
    const auto later_loads = [&] {
        std::vector<Usual::Figures> later;
        for (const OpenInterval& each : upcoming) {
            if (each.facts.load && each.facts.load->transactions > 0)
                later.push_back(figures_of(*each.facts.load));
        }
        return later;
    };
    const auto usual_load = load ? load_.typical(later_loads) : std::nullopt;
    if (const auto spike = load ? spike_in(*load, usual_load) : std::nullopt) {
        explain(*load, *spike, holdups, throttled, judgement);
        judgement.stands_out = true;
        judgement.is_silent = load->transactions == 0;
        judgement.harm_ms = std::min(spike->harm_ms, to_ms(load->duration));
        judgement.longest_hold_ms = std::max(judgement.longest_hold_ms, spike->delay_ms);
    }
    if (judgement.culprits.shares().empty()) {
        // A load may never have been seen without it.
        if (throttled && !judgement.throttle && throttled->throttle.ms >= noticeable_ms &&
            (!beside_load ||
             (!knows_clients_ && load && worst_latency(*load) >= throttled->longest_ms / 4))) {
            charge_throttle(*throttled, judgement);
            judgement.stands_out = true;
        }
        for (const Holdup& holdup : holdups) {
            if (!counts_by_itself(holdup, load)) continue;
            charge(holdup, judgement);
            judgement.stands_out = true;
        }
    }
    if (!judgement.stands_out && !beside_load) judge_lock_queue(interval.crews.blocked, judgement);
    if (judgement.storage == false && may_be_behind_storage(interval)) judgement.storage.reset();
    if (!judgement.stands_out) {
        for (const Holdup& holdup : holdups) {
            const Crew* next =
                upcoming.first == upcoming.last ? nullptr : upcoming.first->crews.find(holdup.crew->name);
            const bool runs_on = holdup.by_one_call && holdup.crew->runs_on;
            if (!runs_on && !(holdup.dearer_ms > 0 && slowed_disk(next))) continue;
            charge(holdup, judgement, next);
            judgement.leads_in = true;
        }
        learn(interval);
    }
    const bool is_troubled = judgement.stands_out || judgement.leads_in;
    if (!is_troubled && (interval.crews.blocked_runs_on || (usual_load && dips(*load, *usual_load)))) {
        judgement.leads_in = true;
        judgement.storage = false;
    }
    if (judgement.stands_out || judgement.leads_in) add_uncharged(interval.crews, beside_load, judgement);
    if (usual_load) judgement.strain.note_usual_worst(usual_worst_ms(*usual_load));
    for (const Holdup& holdup : holdups) {
        if (std::ranges::count(judgement.charged, holdup.crew->name) > 0)
            judgement.strain.note_usual_worst(holdup.usual_worst_ms);
    }
    if (load) judgement.worst_ms = std::max(judgement.worst_ms, worst_latency(*load));
    const bool explained =
        !judgement.culprits.shares().empty() || (previous_.explained && judgement.storage == true);
    previous_ = {is_troubled, explained, judgement.storage, judgement.worst_ms};
    return judgement;
}

}  // namespace wbt
