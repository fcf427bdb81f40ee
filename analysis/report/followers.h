// Follows the harm outward (rule 13): a thread that another wakes from a lock or a pipe has waited for
// whatever that one did meanwhile.
#pragma once

#include "analysis/report/intervals.h"
#include "analysis/report/ledger.h"

namespace wbt {

// It keeps references to all four.
class Followers {
  public:
    Followers(const Metadata& metadata, const Servers& servers, CrewKeeper& crews, Intervals& intervals)
        : metadata_(metadata), servers_(servers), crews_(crews), intervals_(intervals) {}

    void add_wait(const SiteRef& site, Span span, const Blame& blame, Micros call_age);
    void add_call(const SiteRef& site, Micros time);
    // Adds the sleeper's waiting to the intervals that it spans.
    void add(const Wakeup& wakeup);

  private:
    struct Thread {
        Ledger ledger;
        SiteRef commit;  // the latest
        Micros committed_at = 0;
        std::size_t commits_in_a_row = 0;
    };

    Thread& thread_of(const Site& site, Micros now);
    void charge(const Wakeup& wakeup, const Thread& sleeper, const std::vector<Ledger::Piece>& pieces);

    const Metadata& metadata_;
    const Servers& servers_;
    CrewKeeper& crews_;
    Intervals& intervals_;
    std::unordered_map<std::uint32_t, Thread> threads_;
    Micros next_tidying_ = 0;
};

}  // namespace wbt
