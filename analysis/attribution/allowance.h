// Recognises a volume that is held to a rate of bytes or requests, and says who brought about its pauses
// (rule 14).
//
// Whenever such a volume lets a held request go, its allowance is empty. So between any two such releases
// it has served exactly its rate, whether the allowance comes back evenly or in lumps. A disk that freezes
// keeps no such books.
#pragma once

#include <optional>

#include "analysis/attribution/cap.h"
#include "analysis/attribution/spending.h"

namespace wbt {

class Allowance {
  public:
    // The requests that completed together.
    struct Service {
        Span span;       // from when the disk could take them up, to the first completion
        Micros end = 0;  // the last completion
        Usage usage;     // of the reads and writes among them
        bool from_rest = false;
        bool held = false;  // they took far longer than the disk has shown that it needs
    };

    void spend(Micros time, const OriginRef& origin, std::uint64_t bytes) {
        spending_.add(time, origin, {static_cast<double>(bytes), 1});
    }
    // For requests that were only counted, and so are in no Service.
    void spend_untimed(Micros time, const OriginRef& origin, Usage usage) {
        spending_.add(time, origin, usage);
        spending_.mark({time, total_});
        total_ = total_ + usage;
        last_end_ = std::max(last_end_, time);
    }

    // Returns the time since which pauses must be judged again, if this changes what is known.
    std::optional<Micros> note(const Service& service);

    // As much of `micros` as a spent allowance explains, by who spent it.
    Blame explain(const Service& pause, double micros) const;

    std::optional<Cap> cap() const;
    bool cap_bound_since(Micros time) const { return currency_ && bound_at_ >= time; }

  private:
    // From one release to a later one.
    struct Cycle {
        Micros from = 0;
        Usage before;
        Micros idle = 0, held = 0, longest_hold = 0, first_hold = 0;
    };

    // Cycles in a row in which the disk had work and held it back.
    struct Episode {
        Span opening;  // from its first hold to the start of the hold that ended in the first release
        Usage last_rate;
    };

    // A sprint from a quiet disk, and the pauses that follow on its heels. It is all the evidence that there
    // is during the first pauses.
    struct Rush {
        Span span;
        Currency currency = &Usage::bytes;
        double sprint = 0;
        double at_start = 0, at_release = 0;  // all that had been spent
    };

    // From the end of one pause to the end of the next.
    struct Step {
        Span span;
        Micros end = 0;  // of the batch that it released
        double bytes_before_end = 0;
        double rate = 0;  // of bytes; 0 unless it was nearly all pause
    };

    struct Lead {
        double micros = 0;
        Micros since = 0;
    };

    std::optional<Rush> sprint_into(Span pause, Micros length) const;
    std::optional<Rush> rush_into(Span pause) const;
    std::optional<Micros> end_cycle(const Service& release);
    std::optional<Micros> end_step(const Service& release);
    std::optional<Micros> bind(Currency currency, double rate, const Service& release, Micros since,
                               Micros period);
    bool is_cap(Currency currency, double rate) const;
    bool ran_freely_at(Currency currency, double rate) const;
    Lead lead_at(Micros time, Currency currency, double rate, bool from_rest) const;

    Spending spending_;
    Usage total_;
    Micros last_end_ = 0;
    Service rested_;            // the latest reads or writes that had an idle disk to themselves
    Micros flush_held_at_ = 0;  // 0 if the latest flush was not held
    Step last_step_;
    Cycle cycle_;
    std::optional<Episode> episode_;
    std::optional<Rush> rush_;
    Currency currency_ = nullptr;
    double rate_ = 0;  // per microsecond
    Micros bound_at_ = 0;
    double spent_when_bound_ = 0;
    Micros refill_ = 0;  // at most this much of the rate comes back at once
};

}  // namespace wbt
