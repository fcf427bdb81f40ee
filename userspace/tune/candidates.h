// The pacings that tune tries, and what it has measured of each.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include <functional>
#include <optional>
#include "analysis/stats/histogram.h"
#include "userspace/twin/twin.h"

namespace wbt::tune {

// A spread checkpoint gets this many times as long as an unpaced one took.
constexpr int spread_factor = 3;

struct Candidate {
    load::Pacing pacing = load::Pacing::none;
    std::uint64_t size = 0;  // flush-after, bytes-per-sync or window; 0 where the pacing has none
    bool spread = false;     // otherwise written flat out
    load::DataLayout layout = load::DataLayout::in_place;
    // These are for a twin.
    std::string label;
    Micros spread_over = 0;
    bool is_setting = false;  // its server can be set to do this

    std::string name() const;
    bool operator==(const Candidate&) const = default;
};

// The first is the baseline: no pacing, flat out.
std::vector<Candidate> all_candidates();

// One checkpoint beside the committers.
struct Trial {
    double checkpoint_s = 0;
    double sync_s = 0;
    std::uint64_t bytes = 0;
    Histogram latency;
    double backlog_ms = 0;  // of the clients, when it ended
};

struct Measured {
    Candidate candidate;
    std::vector<Trial> trials;  // one a round; never empty in a result

    // Medians over the rounds, so that one disturbed round decides nothing.
    double checkpoint_s() const;
    double sync_s() const;
    double quantile_ms(double fraction) const;
    double worst_ms() const { return quantile_ms(1); }
    double bytes() const;

    Histogram pooled_latency() const;
};

// Tries every candidate in interleaved rounds, so that a disk that drifts treats them alike.
struct TuneOptions {
    std::string path = ".";
    Micros budget = 60 * second;
    Micros target_latency = 20 * millisecond;
    std::optional<std::uint64_t> checkpoint_size;  // by default what fits three rounds into the budget
    int clients = 16;
    double rate = 400;
    std::uint64_t seed = 1;
    std::optional<twin::Twin> like;  // takes the place of the four above
    bool has_budget = true;          // without one, a twin gets three rounds or about ten minutes
};

// The first is the twin as it was traced, and the last its checkpoint flat out.
std::vector<Candidate> candidates_for(const twin::Twin& twin);

struct TuneResult {
    std::vector<Measured> measured;  // in the order of the candidates, less those never reached
    std::size_t untried = 0;
    int rounds = 0;  // complete ones
    bool interrupted = false;
    double duration_s = 0;
};

using OnProgress = std::function<void(double fraction, const std::string& activity)>;

// Fails if not even the baseline fits into the budget.
Result<TuneResult> run_trials(const TuneOptions& options, const OnProgress& on_progress);

}  // namespace wbt::tune
