#include "analysis/report/followers.h"

#include "analysis/attribution/attributor.h"

namespace wbt {
namespace {

// A thread was idle if it slept this much longer than its waker's slow calls explain.
constexpr double idle_slack = 100 * millisecond, idle_share = 0.2;
// A thread that commits this steadily has clients of its own.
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
                return age == 0 || entry.second.ledger.end() < now - age;
            });
        }
    }
    return threads_[site.tid];
}

void Followers::add_wait(const SiteRef& site, Span span, const Blame& blame, Micros call_age) {
    if (metadata_.follows_wakeups)
        thread_of(*site, span.to).ledger.add_wait(site, span, blame, call_age > Attributor::slow_call);
}

void Followers::add_call(const SiteRef& site, Micros time) {
    if (!metadata_.follows_wakeups || !is_commit(site->call)) return;
    Thread& thread = thread_of(*site, time);
    thread.commits_in_a_row =
        time - thread.committed_at > longest_commit_gap ? 1 : thread.commits_in_a_row + 1;
    thread.commit = site;
    thread.committed_at = time;
}

void Followers::add(const Wakeup& wakeup) {
    const Site& site = *wakeup.site;
    const Span span{wakeup.time - wakeup.duration, wakeup.time};
    if (span.empty() || site.process->pid == metadata_.recorder_pid || site.tid == wakeup.waker->tid) return;
    const auto waker = threads_.find(wakeup.waker->tid);
    std::vector<Ledger::Piece> pieces;
    if (waker != threads_.end()) pieces = waker->second.ledger.within(span);
    const Sums sums(pieces);
    const auto length = static_cast<double>(span.length());
    if (wakeup.wait.empty() && length - sums.slow > std::max(idle_slack, idle_share * length)) return;
    if (const double rest = length - sums.waited - sums.blocked; wakeup.blocks && rest >= millisecond)
        pieces.push_back({.span = span, .holder = wakeup.waker, .lock = wakeup.wait, .blocked = rest});
    if (pieces.empty()) return;

    Thread& sleeper = thread_of(site, wakeup.time);
    if (is_victim(site, metadata_.victims)) charge(wakeup, sleeper, pieces);
    for (Ledger::Piece& piece : pieces) {
        piece.slow = piece.blame.total();
        sleeper.ledger.add(std::move(piece));
    }
}

// One that may only be waiting for a result is held up as far as the thread that works on it is. One that is
// kept from work of its own is held up by that thread's work too.
void Followers::charge(const Wakeup& wakeup, const Thread& sleeper,
                       const std::vector<Ledger::Piece>& pieces) {
    const Site& site = *wakeup.site;
    const bool commits = wakeup.wait.empty() && sleeper.commits_in_a_row >= steady_commits &&
                         wakeup.time - wakeup.duration - sleeper.committed_at <= longest_commit_gap;
    const bool follows = !wakeup.blocks && !commits;
    const Sums sums(pieces);
    const auto waited = static_cast<Micros>(sums.waited);
    const bool is_felt = sums.blocked > 0 && servers_.is_felt(site);
    Burden whole;
    std::vector<OpenInterval*> spanned;
    for (const Ledger::Piece& piece : pieces) {
        for (Span part{piece.span.from, 0}; part.from < piece.span.to; part.from = part.to) {
            // Older intervals are closed, however long the sleep was.
            const Micros open_from =
                intervals_.list.empty() ? piece.span.to : intervals_.list.front().span.from;
            part.to = std::min(std::max(intervals_.boundary_after(part.from), open_from), piece.span.to);
            OpenInterval* interval = intervals_.at(part.to);
            if (interval == nullptr) continue;
            const double scale =
                static_cast<double>(part.length()) / static_cast<double>(piece.span.length());
            if (is_felt && piece.blocked > 0) {
                interval->crews.blocked.add({wakeup.site, piece.blocked * scale / millisecond, piece.holder,
                                             piece.lock, piece.blocked / millisecond});
            }
            Crew* crew = piece.root ? crews_.crew_of(site, interval->crews, follows) : nullptr;
            if (crew == nullptr) continue;
            const Site& seen_as = follows ? *piece.root : commits ? *sleeper.commit : site;
            Blame blame;
            for (const Share& share : piece.blame.shares())
                blame.add(share.origin, share.amount * scale, {}, kin_of(seen_as, *share.origin));
            // The longest of the pieces says who was at the head of the queue.
            const auto age = static_cast<Micros>(piece.blame.total());
            whole += crews_.add_wait(*crew, seen_as, blame, age, row_of(wakeup, piece.root));
            if (std::ranges::count(spanned, interval) == 0) spanned.push_back(interval);
        }
    }
    for (OpenInterval* interval : spanned) {
        Crew& crew = *crews_.crew_of(site, interval->crews, follows);
        if (waited > Attributor::slow_call) crew.touch(to_ms(waited), whole, interval->span.to < wakeup.time);
        if (interval == spanned.back()) ++crew.calls;
    }
}

}  // namespace wbt
