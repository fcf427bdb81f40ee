#include "analysis/report/crews.h"

#include "analysis/attribution/attributor.h"

namespace wbt {
namespace {

constexpr std::size_t most_crews = 64, most_threads_of_crew = 8192, most_known_sites = 1 << 15;
// Past this length a call is plainly no routine one, and needs no more weight.
constexpr double heaviest_call_ms = 200;

bool is_commit(CallName call) {
    return call == CallName::fsync || call == CallName::fdatasync || call == CallName::msync ||
           call == CallName::log_wait;
}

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
    for (const auto& [tid, thread] : later.threads)
        threads.try_emplace(tid, Thread{thread.process}).first->second.held_ms += thread.held_ms;
}

const Crew* Crews::find(const Crew::Name& name) const {
    const auto crew = std::ranges::find(crews_, name, &Crew::name);
    return crew == crews_.end() ? nullptr : &*crew;
}

Crew& Crews::of(Crew::Name name) {
    if (crews_.size() >= most_crews && find(name) == nullptr) name = {.audience = name.audience};
    const auto crew = std::ranges::find(crews_, name, &Crew::name);
    return crew != crews_.end() ? *crew : crews_.emplace_back(Crew{name});
}

void Crews::merge(const Crews& later) {
    for (const Crew& crew : later.crews_) of(crew.name).merge(crew);
}

Crew* CrewKeeper::crew_of(const Site& site, Crews& crews) {
    if (by_site_.size() >= most_known_sites) by_site_.clear();
    const auto [known, is_new] = by_site_.try_emplace(site.key);
    Crew::Name& name = known->second;
    if (is_new)
        name = {std::hash<std::string_view>{}(site.process->role_or_comm()), site.call,
                servers_.audience_of(site)};
    return name.audience == Audience::background ? nullptr : &crews.of(name);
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
    if (same_file && by_kernel && (commit || !origin.process)) return &Burden::own;
    // Such a call is for one file, so its process's work on another holds it up. Dirty throttling is for all.
    const bool for_one_file = commit || (moves_data(site.call) && !by_kernel);
    const bool other_file = !same_file && !origin.path.empty() && !site.path.empty();
    if (share.own && !(for_one_file && other_file)) return &Burden::own;

    if (!origin.process) {
        const bool is_other_work = origin.detail == Detail::before_trace || origin.detail == Detail::freeze ||
                                   origin.detail == Detail::log_space || (by_kernel && !origin.path.empty());
        return is_other_work ? &Burden::foreign : &Burden::shared;
    }
    const Process& other = *origin.process;
    if (other.comm != site.process->comm || (by_kernel && commit)) return &Burden::foreign;
    if (servers_.is_log(origin.path)) return &Burden::shared;
    // Unrelated programs share names, such as java. Without roles, a fellow is known by doing the same work
    // in the same cgroup.
    const bool other_work = commit && origin.cause != Cause::journal && origin.detail != detail_of(site.call);
    const bool other_cgroup =
        !other.cgroup.empty() && !site.process->cgroup.empty() && other.cgroup != site.process->cgroup;
    const bool is_namesake = other.role.empty() && !share.own && other_file && (other_work || other_cgroup);
    return other.role == site.process->role && !is_namesake ? &Burden::shared : &Burden::foreign;
}

Burden CrewKeeper::burden_of(const Site& site, const Blame& blame) const {
    Burden burden;
    for (const Share& share : blame.shares()) burden.*kind_of(site, share) += share.amount / millisecond;
    return burden;
}

Burden CrewKeeper::add_wait(Crew& crew, const Site& site, const Blame& piece, Micros call_age) const {
    const double weight = std::clamp(to_ms(call_age), 1.0, heaviest_call_ms);
    Burden burden;
    for (const Share& share : piece.shares()) {
        // A short call's time on the CPU is counted only under a lower --slower-than.
        const Detail detail = share.origin->detail;
        if ((detail == Detail::running || detail == Detail::elsewhere) && call_age <= Attributor::slow_call)
            continue;
        const auto kind = kind_of(site, share);
        burden.*kind += share.amount / millisecond;
        (kind == &Burden::own ? crew.own : crew.interference)
            .add(share.origin, share.amount * weight, share.bytes, share.own);
    }
    crew.burden += burden;
    if (burden.total() > 0 &&
        (crew.threads.size() < most_threads_of_crew || crew.threads.contains(site.tid))) {
        Crew::Thread& thread = crew.threads[site.tid];
        if (!thread.process) thread.process = site.process;
        thread.held_ms += burden.held();
    }
    return burden;
}

}  // namespace wbt
