// One interval's waiting, split into the price of a task's own work and what held it up.
#pragma once

#include <unordered_map>

#include "analysis/attribution/blame.h"
#include "analysis/report/log_producers.h"
#include "analysis/report/throttles.h"

namespace wbt {

// A shorter stall is nothing: a busy machine's scheduler and an idle disk's hiccups reach about this.
constexpr double noticeable_ms = 50;

// Milliseconds of waiting, by what must be known to call them a hold-up.
struct Burden {
    double own = 0;      // its own bytes, which never are one
    double shared = 0;   // the journal and its program's other tasks, whose usual part is none either
    double foreign = 0;  // other work, a device or a limit
    double queued = 0;   // for a CPU

    double held() const { return shared + foreign + queued; }
    double total() const { return own + held(); }
    Burden operator*(double scale) const {
        return {own * scale, shared * scale, foreign * scale, queued * scale};
    }
    Burden& operator+=(const Burden& more);
};

// The threads of one program and job that are in one kind of call. What is usual is learnt for each crew.
struct Crew {
    struct Name {
        std::uint64_t program = 0;  // a hash
        CallName call = CallName::none;
        Audience audience = Audience::load;
        bool follows = false;  // it waits behind others, and is held up only when they are

        // NOLINTNEXTLINE(modernize-use-nullptr): it misreads the 0 in the generated comparison.
        auto operator<=>(const Name&) const = default;
    };

    Name name;
    double calls = 0;  // that ended
    Burden burden;
    // Of the calls that touch the interval, whole.
    double longest_ms = 0, longest_hold_ms = 0, longest_foreign_ms = 0;
    bool runs_on = false;  // a hold-up was in progress at the interval's end
    // Each wait is weighted by its call's length, so that the end of one long stall is not outvoted by the
    // hundreds of routine commits after it.
    Votes own{16}, interference{48};
    HeldUpRows threads;

    // `call` is the waiting of the whole call.
    void touch(double length_ms, const Burden& call, bool goes_on);
    void merge(const Crew& later);
};

class Crews {
  public:
    const std::vector<Crew>& all() const { return crews_; }
    const Crew* find(const Crew::Name& name) const;
    Crew& of(Crew::Name name);
    void merge(const Crews& later);

    HeldUpRows blocked;  // a server's clients, for the time in which a lock's holder did not wait on storage
    bool blocked_runs_on = false;  // past the interval's end
    Throttles throttles;

  private:
    std::vector<Crew> crews_;
};

// Sorts waits into crews and burdens. It keeps references to both.
class CrewKeeper {
  public:
    CrewKeeper(const Servers& servers, const LogProducers& producers)
        : servers_(servers), producers_(producers) {}

    // Null for background work, whose waiting no client feels.
    Crew* crew_of(const Site& site, Crews& crews, bool follows = false);
    // Returns the piece's burden, as it is for a thread at `site`. `waiter` says who bore it.
    Burden add_wait(Crew& crew, const Site& site, const Blame& piece, Micros call_age, HeldUp waiter);
    Burden burden_of(const Site& site, const Blame& blame);

    // Servers::role_of, remembered. The result is good until the next call.
    const Role& role_of(const Site& site) { return known(site).role; }
    bool serves_load(const Site& site) { return known(site).name.audience <= Audience::blocked; }
    void forget_roles() { by_site_.clear(); }

  private:
    struct Known {
        Crew::Name name;
        Role role;
    };

    const Known& known(const Site& site);
    Share as_culprit(const Site& site, const Share& share);
    double Burden::*kind_of_log(const Site& site, const Share& share) const;
    double Burden::*kind_of(const Site& site, const Share& share) const;
    double Burden::*kind_for(const Crew::Name& name, const Site& site, const Share& share) const;

    const Servers& servers_;
    const LogProducers& producers_;
    std::unordered_map<std::uint64_t, Known> by_site_;
    std::unordered_map<std::uint64_t, OriginRef> by_producer_;
};

}  // namespace wbt
