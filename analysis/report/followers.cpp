#include "analysis/report/followers.h"

#include <utility>

#include "analysis/attribution/attributor.h"

namespace wbt {
namespace {

// A thread was idle if it slept this much longer than its waker's slow calls explain.
constexpr double idle_slack = 100 * millisecond, idle_share = 0.2;
// So is one that spent this much of its last round asleep like this, while its waker did no I/O.
constexpr double idle_round = 0.75;
// A thread that does little but commit has clients of its own.
constexpr std::size_t steady_commits = 4;
constexpr Micros longest_commit_gap = 2 * second;
// A holder can go on for a while after its last wait, and only so many threads are kept in mind.
constexpr Micros remembered = 60 * second;
constexpr std::size_t most_threads = 16384;

struct Sums {
    double waited = 0, slow = 0, blocked = 0;

    explicit Sums(const std::vector<Ledger::Piece>& pieces) {
        for (const Ledger::Piece& piece : pieces)
            waited += piece.blame.total(), slow += piece.slow, blocked += piece.blocked;
    }
};

// A helper's call is as good as its client's own.
HeldUp row_of(const Wakeup& wakeup, const SiteRef& root) {
    const Site& site = *wakeup.site;
    if (root->owner() == root->process || !is_same_process(root->owner(), *site.process))
        return {wakeup.site, 0, root, wakeup.wait};
    return {share(Site{site.process, site.tid, root->call, root->path, root->disks, true, site.task})};
}

}  // namespace

Followers::Thread& Followers::thread_of(const Site& site, Micros now) {
    if (now >= next_tidying_ || threads_.size() > most_threads) {
        next_tidying_ = now + remembered / 10;
        for (Micros age = remembered; age == remembered || threads_.size() > most_threads * 3 / 4; age /= 4) {
            std::erase_if(threads_, [&](const auto& entry) {
                return age == 0 ||
                       std::max(entry.second.ledger.end(), entry.second.last_sleep.to) < now - age;
            });
        }
    }
    return threads_[site.tid];
}

void Followers::add_wait(const SiteRef& site, Span span, const Blame& blame, Micros call_age) {
    if (!metadata_.follows_wakeups) return;
    Thread& thread = thread_of(*site, span.to);
    thread.ledger.add_wait(site, span, blame, call_age > Attributor::slow_call);
    const Role& role = crews_.role_of(*site);
    if (role.holds_polled_lock) committers_.hold(site, role, {span.to - call_age, span.to});
    if (role.job == Job::backlog) thread.in_background_until = span.to + remembered;
}

void Followers::add_call(const SiteRef& site, Span span) {
    if (!metadata_.follows_wakeups) return;
    if (const Role& role = crews_.role_of(*site); role.holds_polled_lock || role.is_chore) {
        if (const auto wait = committers_.add(site, role, span))
            charge(*wait, false,
                   thread_of(*wait->waker, span.to).ledger.within({wait->time - wait->duration, wait->time}));
    }
    if (!is_commit(site->call)) return;
    Thread& thread = thread_of(*site, span.to);
    const double busy = std::exchange(thread.queued_since, 0) + static_cast<double>(span.length());
    const bool flat_out =
        2 * busy >= static_cast<double>(span.to - std::exchange(thread.committed_at, span.to));
    thread.commits_in_a_row = flat_out ? thread.commits_in_a_row + 1 : 0;
}

void Followers::add(const Wakeup& wakeup) {
    const std::uint32_t tid = wakeup.site->tid;
    end_sighting(tid, wakeup.time - wakeup.duration);
    sightings_.erase(tid);
    if (wakeup.unfinished) {
        if (sightings_.size() < most_threads) sightings_.emplace(tid, wakeup);
        return;
    }
    // One that gives up its place in a queue wakes those behind it, and has never held the lock.
    end_sighting(wakeup.waker->tid, wakeup.time);
    if (tid != wakeup.waker->tid) pass_on(wakeup);
}

void Followers::end_sighting(std::uint32_t tid, Micros before) {
    const auto sighting = sightings_.find(tid);
    if (sighting != sightings_.end() && sighting->second.time <= before)
        pass_on(sightings_.extract(sighting).mapped());
}

void Followers::end_sightings(Micros time) {
    for (auto each = sightings_.begin(); each != sightings_.end();) end_sighting((each++)->first, time);
}

// Its sleep on a lock is no wait for work.
bool Followers::serves_clients(const Wakeup& wakeup) {
    return wakeup.for_lock && (wakeup.has_rhythm || crews_.role_of(*wakeup.site).idles_on_socket);
}

void Followers::pass_on(const Wakeup& wakeup) {
    const Site& site = *wakeup.site;
    const Span span{wakeup.time - wakeup.duration, wakeup.time};
    if (span.empty() || site.process->pid == metadata_.recorder_pid) return;
    const auto waker = wakeup.waker ? threads_.find(wakeup.waker->tid) : threads_.end();
    std::vector<Ledger::Piece> pieces;
    if (waker != threads_.end()) pieces = waker->second.ledger.within(span);
    const Sums sums(pieces);
    const auto length = static_cast<double>(span.length());
    Thread& sleeper = thread_of(site, wakeup.time);
    const bool has_clients = wakeup.time > sleeper.in_background_until && is_victim(site, metadata_.victims);
    const SiteRef backlog = backlog_in(pieces, site);
    if (has_clients && backlog && note_throttle(wakeup, backlog)) return;
    const auto last_round = static_cast<double>(span.from - sleeper.last_sleep.from);
    const bool awaits_work = wakeup.for_lock && sleeper.last_idle > idle_round * last_round;
    const bool is_idle = wakeup.wait.empty() &&
                         (awaits_work || length - sums.slow > std::max(idle_slack, idle_share * length));
    sleeper.last_sleep = span;
    sleeper.last_idle = is_idle && length > idle_slack ? length : length - sums.waited;
    if (is_idle) return;
    sleeper.queued_since += sums.waited;
    if (const double rest = length - sums.waited - sums.blocked; wakeup.blocks && rest >= millisecond)
        pieces.push_back({.span = span, .holder = wakeup.waker, .lock = wakeup.wait, .blocked = rest});

    const bool commits =
        sleeper.commits_in_a_row >= steady_commits && span.from - sleeper.committed_at <= longest_commit_gap;
    const bool has_own_work = wakeup.blocks || serves_clients(wakeup) || (wakeup.for_lock && commits);
    if (has_clients) charge(wakeup, backlog || !has_own_work, pieces);
    for (Ledger::Piece& piece : pieces) {
        piece.slow = piece.blame.total();
        sleeper.ledger.add(std::move(piece));
    }
}

// The server's background writing, if that is what the sleeper last waited behind.
SiteRef Followers::backlog_in(const std::vector<Ledger::Piece>& pieces, const Site& sleeper) {
    const auto last =
        std::find_if(pieces.rbegin(), pieces.rend(), [](const auto& one) { return one.root != nullptr; });
    const bool is_backlog = last != pieces.rend() && is_same_process(last->root->process, *sleeper.process) &&
                            crews_.role_of(*last->root).job == Job::backlog;
    return is_backlog ? last->root : nullptr;
}

// A thread that serves clients was held back for that writing, whatever else the writing waited for. Where
// the server logs all its throttling, the thread may instead have asked for the work.
bool Followers::note_throttle(const Wakeup& wakeup, const SiteRef& backlog) {
    const Profile& profile = *crews_.role_of(*backlog).profile;
    if (!serves_clients(wakeup) || !servers_.is_felt(*wakeup.site) ||
        (profile.logs_throttling && !servers_.lacks_log(profile.name, backlog->process->pid)))
        return false;
    intervals_.for_each_part(
        {wakeup.time - wakeup.duration, wakeup.time}, [&](OpenInterval& interval, Span part) {
            interval.crews.throttles.add(
                profile.name, {wakeup.site, to_ms(part.length()), backlog, "", to_ms(wakeup.duration)});
        });
    return true;
}

// One that may only be waiting for a result is held up as far as the thread that works on it is. One that is
// kept from work of its own is held up by that thread's work too.
void Followers::charge(const Wakeup& wakeup, bool follows, const std::vector<Ledger::Piece>& pieces) {
    const Site& site = *wakeup.site;
    const Sums sums(pieces);
    const auto waited = static_cast<Micros>(sums.waited);
    const bool is_felt = sums.blocked > 0 && servers_.is_felt(site);
    Burden whole;
    std::vector<OpenInterval*> spanned;
    for (const Ledger::Piece& piece : pieces) {
        intervals_.for_each_part(piece.span, [&](OpenInterval& open, Span part) {
            OpenInterval* interval = &open;
            const double scale =
                static_cast<double>(part.length()) / static_cast<double>(piece.span.length());
            if (is_felt && piece.blocked > 0) {
                interval->crews.blocked.add({wakeup.site, piece.blocked * scale / millisecond, piece.holder,
                                             piece.lock, piece.blocked / millisecond});
                interval->crews.blocked_runs_on |=
                    part.to < piece.span.to && piece.blocked / millisecond >= noticeable_ms;
            }
            Crew* crew = piece.root ? crews_.crew_of(site, interval->crews, follows) : nullptr;
            if (crew == nullptr) return;
            Blame blame;
            for (const Share& share : piece.blame.shares())
                blame.add(share.origin, share.amount * scale, {}, kin_of(*piece.root, *share.origin));
            // The longest of the pieces says who was at the head of the queue.
            const auto age = static_cast<Micros>(piece.blame.total());
            whole += crews_.add_wait(*crew, *piece.root, blame, age, row_of(wakeup, piece.root));
            if (std::ranges::count(spanned, interval) == 0) spanned.push_back(interval);
        });
    }
    for (OpenInterval* interval : spanned) {
        Crew& crew = *crews_.crew_of(site, interval->crews, follows);
        if (waited > Attributor::slow_call) crew.touch(to_ms(waited), whole, interval->span.to < wakeup.time);
        if (interval == spanned.back()) ++crew.calls;
    }
}

}  // namespace wbt
