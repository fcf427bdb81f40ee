// What a stretch of time tells of the disks' headroom, and of what would have been without its culprit.
#pragma once

#include "analysis/attribution/attributor.h"
#include "analysis/report/report.h"

namespace wbt {

class Strain {
  public:
    void add(const Request& request, const Disk& disk, Micros busy);
    void add(const BlamedCall& call);  // one that clients feel
    void note_usual_worst(double ms) { usual_worst_ms_ = std::max(usual_worst_ms_, ms); }
    void merge(const Strain& other);

    // Its headroom, and the estimate without its first culprit.
    void describe(Incident& incident) const;

  private:
    struct Use {
        double bytes = 0;
        Micros busy = 0;
        std::uint32_t beneath = 0;
    };
    // What other jobs cost one job's calls, among those in which the same one had the largest share.
    struct Hold {
        std::uint64_t waiter = 0, culprit = 0, runner_up = 0;
        double ms = 0, runner_up_ms = 0;  // of the worst call
        double without_culprit_ms = 0;    // of any

        double without(std::uint64_t job) const;
    };

    void add(const Hold& hold);
    std::optional<Headroom> headroom_in(const Incident& incident) const;

    std::vector<Use> disks_;
    std::vector<Hold> holds_;
    double usual_worst_ms_ = 0;
};

// Needs the advice, and the disks' totals.
void add_estimates(Report& report);

}  // namespace wbt
