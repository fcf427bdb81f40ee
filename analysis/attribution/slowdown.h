// Recognises a disk that has turned slow and stays so, where no single request need be slow enough to show
// it (rule 5).
//
// Each kind of request is compared with its own past, so another mix of requests is no slowdown.
#pragma once

#include <array>
#include <optional>
#include <vector>

#include "analysis/attribution/speed.h"
#include "analysis/attribution/spending.h"

namespace wbt {

class Slowdown {
  public:
    struct Sample {
        Operation operation;
        std::uint64_t bytes;
        bool fua;
        bool alone;
        double service;  // its share of the time between two completions
        double latency;
    };

    void add(const Sample& sample);
    void add_untimed(Usage usage) { usage_ = usage_ + usage; }
    // Weighs the samples so far if it is time to. When they are slow, `speed` is set back to what it was
    // before, and must learn nothing while `suspected()`.
    void review(Micros now, Speed& speed) {
        if (now >= next_review_) weigh(now, speed);
    }
    // Something else explains the slow requests.
    void dismiss();

    bool suspected() const { return slow_since_.has_value(); }
    bool holds() const { return holds_; }

  private:
    // Times are per billed byte.
    struct Pace {
        double service = 0;
        double latency = 0;  // the lowest: jitter spares some requests, and a slowdown none
    };

    struct Kind {
        Pace usual;
        Usage usual_load;  // of the whole disk, per microsecond
        int reviews = 0, crowded_reviews = 0;
        Pace seen;  // `service` is a sum
        double bytes = 0;
        int samples = 0, alone = 0;

        double ratio() const;
        bool is_heavier(Usage load) const;
        void learn(Usage load);
    };

    void weigh(Micros now, Speed& speed);
    double factor_at(Usage load) const;

    std::array<Kind, 4 * Speed::sizes> kinds_{};  // writes, reads, flushes and FUA writes
    std::vector<std::size_t> seen_;
    Usage usage_;
    Micros last_review_ = 0, next_review_ = 0;
    std::array<Speed, 2> earlier_;  // at the last review, and at the one before
    std::optional<Micros> slow_since_;
    double evidence_ = 0;
    bool holds_ = false;
};

}  // namespace wbt
