#include "analysis/report/committers.h"

namespace wbt {
namespace {

constexpr std::size_t steady_beats = 8, most_rhythms = 16384;
constexpr Micros longest_beat = second, shortest_hold = 50 * millisecond;
// SQLite's busy handler sleeps for up to 100 ms between two tries.
constexpr Micros longest_retry = 200 * millisecond;
constexpr double gap_factor = 5;

Wakeup wait_of(const Site& site, const SiteRef& holder, Span span) {
    return {span.to, span.length(),
            share(Site{site.process, site.tid, CallName::lock_wait, "", site.disks, true, site.task}),
            holder};
}

}  // namespace

void Committers::hold(const SiteRef& site, const Role& role, Span call) {
    if (call.length() < shortest_hold) return;
    Holder& holder = holders_[role.server];
    const bool goes_on =
        holder.site && holder.site->tid == site->tid && call.from - holder.span.to < longest_retry;
    holder = {site, {goes_on ? holder.span.from : call.from, call.to}};
}

std::optional<Wakeup> Committers::add(const SiteRef& site, const Role& role, Span call) {
    if (rhythms_.size() >= most_rhythms) rhythms_.clear();
    Rhythm& rhythm = rhythms_[site->tid];
    const Span gap{rhythm.last_end, call.from};
    const bool is_steady = rhythm.beats >= steady_beats;
    if (role.is_chore) {
        const bool interrupts = is_steady && gap.length() < longest_beat && call.length() >= shortest_hold;
        if (is_commit(site->call)) rhythm.beats = 0;
        return interrupts ? std::optional(wait_of(*site, site, call)) : std::nullopt;
    }

    std::optional<Wakeup> wait;
    const Holder& holder = holders_[role.server];
    const Span held = holder.span.within(gap);
    if (is_steady && holder.site && holder.site->tid != site->tid && held.length() >= shortest_hold &&
        call.from - held.to <= longest_retry &&
        static_cast<double>(gap.length()) > gap_factor * rhythm.usual_gap)
        wait = wait_of(*site, holder.site, held);
    if (!is_commit(site->call)) return wait;
    if (!wait) {
        // A thread that only checkpoints syncs the log too, but not time after time.
        rhythm.beats = gap.length() < longest_beat ? rhythm.beats + 1 : 0;
        if (rhythm.beats > 0)
            rhythm.usual_gap += (static_cast<double>(gap.length()) - rhythm.usual_gap) /
                                static_cast<double>(std::min(rhythm.beats, steady_beats));
    }
    rhythm.last_end = call.to;
    return wait;
}

}  // namespace wbt
