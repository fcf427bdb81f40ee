// Joins the intervals that stand out into incidents. One that is too slight to be an incident is no spike.
#pragma once

#include "analysis/report/spikes.h"

namespace wbt {

class IncidentTracker {
  public:
    static constexpr std::size_t most_kept = 1000;
    // How long a client must be held up, since a healthy disk or machine has hiccups of its own. One wait for
    // work that can be named needs only beyond_doubt_ms.
    static constexpr double least_harm_ms = 250;

    // `marked` holds the intervals that the report will show. Their spikes and culprits are set as each
    // incident ends.
    IncidentTracker(const Metadata& metadata, std::vector<Interval>& marked, bool keeps_incidents)
        : start_(metadata.start), traced_(metadata.traced), keeps_(keeps_incidents), marked_(marked) {}

    // Gives `interval` its spike and its culprit, which stand if it turns out to be part of an incident.
    void add(Span span, Judgement judgement, Interval& interval);
    bool is_in_incident() const;
    void finish(Report& report);

  private:
    struct Stretch {
        Span span;
        std::optional<bool> storage;
        bool has_load = false;
        double harm_ms = 0, longest_hold_ms = 0, worst_ms = 0, silent_ms = 0;
        Blame culprits{256};
        FileCounts files{16};
        HeldUpRows held_up, waited;
        std::optional<Throttle> throttle;
        Strain strain;

        void add(Span more, const Judgement& judgement);
        std::vector<HeldUp> rows() const;
        void absorb(const Stretch& other);
    };

    bool is_incident(const Stretch& stretch) const;
    void settle_oldest();
    void close_all();
    void keep(const Stretch& stretch);
    void mark(Span span, const Incident* incident);

    Micros start_;
    bool traced_, keeps_;
    std::vector<Interval>& marked_;
    std::deque<Stretch> open_;  // neighbours differ in `storage`
    std::optional<std::pair<Span, Judgement>> lead_in_;
    std::vector<Incident> incidents_;
    std::uint64_t count_ = 0;
    std::size_t rows_ = 0;
};

}  // namespace wbt
