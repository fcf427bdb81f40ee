// Waits that no wake-up shows, inferred from a gap in a thread's steady commits: for a lock that it polls,
// or for a chore that it does itself.
#pragma once

#include <unordered_map>

#include "analysis/attribution/blame.h"
#include "analysis/servers/profile.h"

namespace wbt {

class Committers {
  public:
    // Takes each call under a polled lock, as far as it has come.
    void hold(const SiteRef& site, const Role& role, Span call);
    // Takes each call on a file whose role has a polled lock or a chore. Gives the wait that it shows, if
    // any.
    std::optional<Wakeup> add(const SiteRef& site, const Role& role, Span call);

  private:
    struct Rhythm {
        Micros last_end = 0;
        double usual_gap = 0;
        std::size_t beats = 0;
    };
    struct Holder {
        SiteRef site;
        Span span;
    };

    std::unordered_map<std::uint32_t, Rhythm> rhythms_;  // by tid
    std::unordered_map<const Server*, Holder> holders_;  // the latest long call under each one's lock
};

}  // namespace wbt
