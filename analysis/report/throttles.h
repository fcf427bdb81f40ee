// One interval's evidence that a server held its clients back until its own writes were done.
#pragma once

#include "analysis/attribution/blame.h"
#include "analysis/report/held_up_rows.h"
#include "analysis/trace/event.h"

namespace wbt {

class Throttles {
  public:
    struct Verdict {
        Throttle throttle;
        double longest_ms = 0;
        Blame culprits;  // empty when the server's background work was not waiting on storage
        HeldUpRows clients;
    };

    // A wait of the work that the server's clients can be held back for.
    void add_work(std::string_view server, const Site& site, const Blame& blame);
    // `ms` of what the log tells, or of a client's sleep, fell in this interval.
    void add(const Notice& notice, double ms);
    void add(std::string_view server, const HeldUp& client);
    void merge(const Throttles& later);

    // On the server that held its clients back longest.
    std::optional<Verdict> worst(double length_ms) const;
    // The servers whose background work was waiting on storage for most of the interval.
    std::vector<std::pair<std::string_view, std::uint32_t>> behind(double length_ms) const;

  private:
    struct Backlog {
        Blame work{48};
        HeldUpRows workers, clients;
        Throttle told;  // by its log
        double longest_ms = 0;
    };
    using Key = std::pair<std::string, std::uint32_t>;  // a pid of 0 stands for any of that kind

    Backlog* backlog_of(std::string_view server, std::uint32_t pid);

    std::map<Key, Backlog> backlogs_;
};

}  // namespace wbt
