#include "analysis/report/crews.h"

#include "analysis/attribution/attributor.h"

namespace wbt {
namespace {

constexpr std::size_t most_crews = 64, most_known_sites = 1 << 15;
// Past this length a call is plainly no routine one, and needs no more weight.
constexpr double heaviest_call_ms = 200;

bool moves_data(CallName call) {
    return call == CallName::read || call == CallName::write || call == CallName::io_submit ||
           call == CallName::io_uring;
}

}  // namespace

Burden& Burden::operator+=(const Burden& more) {
    own += more.own;
    shared += more.shared;
    foreign += more.foreign;
    queued += more.queued;
    return *this;
}

void Crew::touch(double length_ms, const Burden& call, bool goes_on) {
    longest_ms = std::max(longest_ms, length_ms);
    // A call that mostly waited for its own bytes is work, however long it was.
    if (call.held() <= call.own) return;
    longest_hold_ms = std::max(longest_hold_ms, call.held());
    if (call.foreign > 2 * (call.total() - call.foreign))
        longest_foreign_ms = std::max(longest_foreign_ms, call.foreign);
    runs_on |= goes_on && call.held() >= noticeable_ms;
}

void Crew::merge(const Crew& later) {
    calls += later.calls;
    burden += later.burden;
    longest_ms = std::max(longest_ms, later.longest_ms);
    longest_hold_ms = std::max(longest_hold_ms, later.longest_hold_ms);
    longest_foreign_ms = std::max(longest_foreign_ms, later.longest_foreign_ms);
    runs_on = later.runs_on;
    own.add(later.own);
    interference.add(later.interference);
    threads.add(later.threads);
}

const Crew* Crews::find(const Crew::Name& name) const {
    const auto crew = std::ranges::find(crews_, name, &Crew::name);
    return crew == crews_.end() ? nullptr : &*crew;
}

Crew& Crews::of(Crew::Name name) {
    if (crews_.size() >= most_crews && find(name) == nullptr)
        name = {.audience = name.audience, .follows = name.follows};
    const auto crew = std::ranges::find(crews_, name, &Crew::name);
    return crew != crews_.end() ? *crew : crews_.emplace_back(Crew{name});
}

void Crews::merge(const Crews& later) {
    for (const Crew& crew : later.crews_) of(crew.name).merge(crew);
    blocked.add(later.blocked);
    blocked_runs_on = later.blocked_runs_on;
    throttles.merge(later.throttles);
}

const CrewKeeper::Known& CrewKeeper::known(const Site& site) {
    if (by_site_.size() >= most_known_sites) by_site_.clear();
    const auto [entry, is_new] = by_site_.try_emplace(site.key);
    if (is_new) {
        entry->second = {{job_hash(*site.process, site.task), site.call, servers_.audience_of(site)},
                         servers_.role_of(Doer::of(site))};
    }
    return entry->second;
}

Crew* CrewKeeper::crew_of(const Site& site, Crews& crews, bool follows) {
    Crew::Name name = known(site).name;
    name.follows = follows;
    return name.audience == Audience::background ? nullptr : &crews.of(name);
}

Share CrewKeeper::as_culprit(const Site& site, const Share& share) {
    const Origin& origin = *share.origin;
    if (!origin.has_producer()) return share;
    if (by_producer_.size() >= most_known_sites) by_producer_.clear();
    OriginRef& produced = by_producer_[origin.key];
    if (!produced) {
        produced = wbt::share(Origin{origin.cause, origin.detail, origin.dirtier, origin.path, true, nullptr,
                                     origin.dirtier_task, origin.dirtier, origin.dirtier_task});
    }
    return {produced, share.amount, share.bytes, is_same_process(origin.dirtier, *site.owner())};
}

// Of another process's log. Writing it is a helper's job, and those who produce it alike share its price.
double Burden::*CrewKeeper::kind_of_log(const Site& site, const Share& share) const {
    if (servers_.role_of(Doer::of(site)).is_helper) return &Burden::own;
    const Origin& origin = *share.origin;
    return origin.has_producer() && producers_.dwarfs(*origin.dirtier, *site.process) ? &Burden::foreign
                                                                                      : &Burden::shared;
}

double Burden::*CrewKeeper::kind_of(const Site& site, const Share& share) const {
    const Origin& origin = *share.origin;
    if (origin.detail == Detail::run_queue) return &Burden::queued;
    if (origin.cause == Cause::cpu || origin.detail == Detail::elsewhere) return &Burden::own;
    if (origin.cause == Cause::device || origin.cause == Cause::io_limit) return &Burden::foreign;

    const bool by_kernel = origin.cause == Cause::kernel_writeback;
    const bool commit = is_commit(site.call);
    const bool same_file = origin.path == site.path && !site.path.empty();
    if (flushes_everything(site.call) &&
        (by_kernel || origin.cause == Cause::app_flush || origin.cause == Cause::journal))
        return &Burden::own;
    if (origin.has_producer() && !share.own) return kind_of_log(site, share);
    if (same_file && by_kernel && (commit || !origin.process)) return &Burden::own;
    // Such a call is for one file, so its process's work on another holds it up. Dirty throttling is for all.
    const bool for_one_file = commit || (moves_data(site.call) && !by_kernel);
    const bool other_file = !same_file && !origin.path.empty() && !site.path.empty();
    if (share.sibling && origin.task && site.task && have_other_jobs(*site.task, *origin.task))
        return &Burden::foreign;
    if (share.own && !share.sibling && !(for_one_file && other_file)) return &Burden::own;

    if (!origin.process) {
        const bool is_other_work = origin.detail == Detail::before_trace || origin.detail == Detail::freeze ||
                                   origin.detail == Detail::log_space || (by_kernel && !origin.path.empty());
        return is_other_work ? &Burden::foreign : &Burden::shared;
    }
    const Process& other = *origin.process;
    if (other.comm != site.process->comm || (by_kernel && commit)) return &Burden::foreign;
    if (servers_.is_log(origin.path)) return kind_of_log(site, share);
    // Unrelated programs share names, such as java. Without roles, a fellow is known by doing the same work
    // in the same cgroup.
    const bool other_work = commit && origin.cause != Cause::journal && origin.detail != detail_of(site.call);
    const bool other_cgroup =
        !other.cgroup.empty() && !site.process->cgroup.empty() && other.cgroup != site.process->cgroup;
    const bool is_namesake = other.role.empty() && !share.own && other_file && (other_work || other_cgroup);
    return other.role == site.owner()->role && !is_namesake ? &Burden::shared : &Burden::foreign;
}

// What is the price of its own work for a thread holds up those who are kept from theirs meanwhile.
double Burden::*CrewKeeper::kind_for(const Crew::Name& name, const Site& site, const Share& share) const {
    const auto kind = kind_of(site, share);
    if (kind != &Burden::own) return kind;
    if (name.audience == Audience::blocked) return &Burden::foreign;
    return name.call == CallName::lock_wait && !name.follows ? &Burden::shared : kind;
}

Burden CrewKeeper::burden_of(const Site& site, const Blame& blame) {
    const Crew::Name name = known(site).name;
    Burden burden;
    for (const Share& share : blame.shares())
        burden.*kind_for(name, site, as_culprit(site, share)) += share.amount / millisecond;
    return burden;
}

Burden CrewKeeper::add_wait(Crew& crew, const Site& site, const Blame& piece, Micros call_age,
                            HeldUp waiter) {
    const double weight = std::clamp(to_ms(call_age), 1.0, heaviest_call_ms);
    Burden burden;
    for (const Share& blamed : piece.shares()) {
        const Share share = as_culprit(site, blamed);
        // A short call's time on the CPU is counted only under a lower --slower-than.
        const Detail detail = share.origin->detail;
        if ((detail == Detail::running || detail == Detail::elsewhere) && call_age <= Attributor::slow_call)
            continue;
        const auto kind = kind_for(crew.name, site, share);
        Kin kin = share.kin();
        if (kin.own && !kin.sibling && kind != &Burden::own)
            kin.sibling = kind_of(site, share) == &Burden::own;
        if (waiter.behind && !is_same_process(share.origin->process, *waiter.site->process)) kin = {};
        burden.*kind += share.amount / millisecond;
        (kind == &Burden::own ? crew.own : crew.interference)
            .add(share.origin, share.amount * weight, share.bytes, kin);
    }
    crew.burden += burden;
    waiter.ms = burden.held();
    waiter.longest_ms = burden.held() > 0 ? to_ms(call_age) * burden.held() / burden.total() : 0;
    if (burden.total() > 0) crew.threads.add(waiter);
    return burden;
}

}  // namespace wbt
