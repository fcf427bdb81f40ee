// Judges a run's intervals in turn: whether clients were held up, and by what.
#pragma once

#include <set>

#include "analysis/report/holdups.h"
#include "analysis/report/intervals.h"
#include "analysis/report/load_spikes.h"

namespace wbt {

struct Judgement {
    bool stands_out = false;
    // The load did not show it yet, but a stall, a slowdown or a queue was under way as the interval ended.
    bool leads_in = false;
    bool has_load = false, is_silent = false;
    std::optional<bool> storage;
    double harm_ms = 0;          // how long a client was held up in this interval
    double longest_hold_ms = 0;  // and in one call that touches it
    double worst_ms = 0;
    double blocked_ms = 0;  // by work that stops all clients
    Blame culprits;
    std::vector<Crew::Name> charged;
    std::vector<HeldUp> held_up;
    std::vector<HeldUp> waited;  // that counts only for the jobs which the incident holds up
    FileCounts files;
    std::optional<Throttle> throttle;
    Strain strain;
};

class SpikeJudge {
  public:
    // Clang 14 cannot instantiate libstdc++'s subrange.
    struct Upcoming {
        std::deque<OpenInterval>::const_iterator first, last;

        auto begin() const { return first; }
        auto end() const { return last; }
    };

    explicit SpikeJudge(const Metadata& metadata) : knows_clients_(Servers(metadata).has_subject()) {}

    Judgement judge(const OpenInterval& interval, Upcoming upcoming);

  private:
    struct Previous {
        bool stood_out = false, explained = false;
        std::optional<bool> storage;
        double worst_ms = 0;
    };

    std::vector<Holdup> holdups_of(const OpenInterval& interval, Upcoming upcoming, bool beside_load);
    void explain(const LoadSample& load, const LoadSpike& spike, std::span<const Holdup> holdups,
                 const std::optional<Throttles::Verdict>& throttled, Judgement& judgement) const;
    void learn(const OpenInterval& interval);

    bool knows_clients_;
    Usual load_;
    std::map<Crew::Name, Usual> crews_;
    std::set<std::uint64_t> programs_;  // those that have a usual in any crew
    Previous previous_;
    double load_seen_at_s_ = -1e9;
};

}  // namespace wbt
