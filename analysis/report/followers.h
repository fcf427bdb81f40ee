// Follows the harm outward (rule 13): a thread that another wakes from a lock or a pipe has waited for
// whatever that one did meanwhile.
#pragma once

#include "analysis/report/committers.h"
#include "analysis/report/intervals.h"
#include "analysis/report/ledger.h"

namespace wbt {

// It keeps references to all four.
class Followers {
  public:
    Followers(const Metadata& metadata, const Servers& servers, CrewKeeper& crews, Intervals& intervals)
        : metadata_(metadata), servers_(servers), crews_(crews), intervals_(intervals) {}

    void add_wait(const SiteRef& site, Span span, const Blame& blame, Micros call_age);
    void add_call(const SiteRef& site, Span span);
    // Adds the sleeper's waiting to the intervals that it spans.
    void add(const Wakeup& wakeup);
    // Does so for the waits last sighted before `time`: they timed out, or outlast the trace.
    void end_sightings(Micros time);

  private:
    struct Thread {
        Ledger ledger;
        Micros committed_at = 0;
        std::size_t commits_in_a_row = 0;
        double queued_since = 0;  // behind others' I/O, since that commit
        Micros in_background_until =
            0;  // it did such work lately, so it is a pool's worker and has no client
        Span last_sleep;
        double last_idle = 0;  // how much of that sleep was for nobody's I/O
    };

    Thread& thread_of(const Site& site, Micros now);
    void end_sighting(std::uint32_t tid, Micros before);
    bool serves_clients(const Wakeup& wakeup);
    void pass_on(const Wakeup& wakeup);
    SiteRef backlog_in(const std::vector<Ledger::Piece>& pieces, const Site& sleeper);
    bool note_throttle(const Wakeup& wakeup, const SiteRef& backlog);
    void charge(const Wakeup& wakeup, bool follows, const std::vector<Ledger::Piece>& pieces);

    const Metadata& metadata_;
    const Servers& servers_;
    CrewKeeper& crews_;
    Intervals& intervals_;
    std::unordered_map<std::uint32_t, Thread> threads_;
    std::unordered_map<std::uint32_t, Wakeup> sightings_;
    Committers committers_;
    Micros next_tidying_ = 0;
};

}  // namespace wbt
