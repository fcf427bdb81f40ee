#include "analysis/report/holdups.h"

#include "analysis/attribution/attributor.h"

namespace wbt {
namespace {

// The first four are for each call.
enum CrewFigure : std::uint8_t {
    crew_level,
    crew_own,
    crew_shared,
    crew_foreign,
    crew_threads,
    crew_longest,
    crew_longest_hold,
    crew_ms_per_s,
};

constexpr double mean_factor = 3, longest_factor = 5, dearer_factor = 1.5;
// Of other work, no more than this for each call is ever usual. Else a stall that began before the trace, and
// outlasts it, would be its own baseline.
constexpr double most_usual_foreign_ms = 10;
// A log that grows for a while pays a journal commit in each call, and that holds nobody up.
constexpr double least_shared_ms = 5;
// With nothing usual, a call must be held up this long; less where its program's calls never waited before.
constexpr double blind_hold_ms = 1000, first_hold_ms = 250;

}  // namespace

bool Holdup::is_swamped() const {
    const Burden& burden = crew->burden;
    return per_call(burden.foreign) >= mean_factor * most_usual_foreign_ms &&
           burden.foreign > 2 * (burden.total() - burden.foreign);
}

std::optional<Usual::Figures> figures_of(const Crew& crew, double length_s) {
    const auto threads = static_cast<double>(crew.threads.size());
    if (threads == 0 || crew.calls < 2 * threads || crew.longest_hold_ms >= blind_hold_ms || length_s <= 0)
        return std::nullopt;
    const Burden& burden = crew.burden;
    return Usual::Figures{burden.total() / crew.calls / threads,
                          burden.own / crew.calls,
                          burden.shared / crew.calls,
                          burden.foreign / crew.calls,
                          threads,
                          crew.longest_ms,
                          crew.longest_hold_ms,
                          burden.total() / length_s};
}

Holdup holdup_of(const Crew& crew, double length_s, const std::optional<Usual::Figures>& usual,
                 bool is_newcomer) {
    Holdup holdup{&crew, is_newcomer && !usual};
    const Burden& burden = crew.burden;
    double shared = holdup.per_call(burden.shared), foreign = most_usual_foreign_ms;
    double long_hold = is_newcomer ? blind_hold_ms : first_hold_ms;
    if (usual) {
        const Usual::Figures& before = *usual;
        // More threads queue behind each other for longer, and that is the price of more work.
        const double growth = std::max(static_cast<double>(crew.threads.size()) / before[crew_threads], 1.0);
        shared = before[crew_shared] + (growth - 1) * (before[crew_own] + before[crew_shared]);
        foreign = std::min(before[crew_foreign], foreign);
        long_hold = std::clamp(longest_factor * std::max(before[crew_longest_hold], shared), noticeable_ms,
                               blind_hold_ms);
        if (const double price = crew.calls * before[crew_own]; burden.own > dearer_factor * price)
            holdup.dearer_ms = burden.own - price;
        holdup.usual_longest_ms = before[crew_longest];
        // What is usual for a call that is seldom made may come from this very stall.
        holdup.usual_worst_ms =
            std::max(2 * before[crew_longest] < crew.longest_ms ? before[crew_longest] : 0,
                     std::min(3 * before[crew_level] * before[crew_threads], to_ms(Attributor::slow_call)));
        holdup.usual_ms = before[crew_ms_per_s] * length_s;
    }
    holdup.by_one_call = crew.longest_hold_ms >= long_hold || crew.longest_foreign_ms >= beyond_doubt_ms;
    // Clients stand still for all of a blocking job's calls, however short each is.
    if ((!usual && holdup.by_one_call) || crew.name.audience == Audience::blocked) shared = foreign = 0;

    const double usual_held = std::max(crew.calls, holdup.by_one_call ? 0.0 : 1.0) * (shared + foreign);
    const double on_storage = burden.shared + burden.foreign;
    const double share_beyond =
        burden.held() > 0 ? std::max(on_storage - usual_held, 0.0) / burden.held() : 0;
    const double longest_thread = crew.threads.most_ms();
    holdup.by_every_call =
        burden.own + on_storage > mean_factor * (burden.own + usual_held) &&
        share_beyond * longest_thread >= noticeable_ms * std::max(length_s, 1.0) &&
        (burden.foreign > burden.shared || holdup.per_call(on_storage - usual_held) >= least_shared_ms);

    holdup.excess_ms = share_beyond * burden.held() + (holdup.by_one_call ? burden.queued : 0);
    if (holdup.excess_ms > 0) holdup.thread_ms = longest_thread * holdup.excess_ms / burden.held();
    return holdup;
}

}  // namespace wbt
