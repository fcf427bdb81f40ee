#pragma once

#include <span>

#include "analysis/attribution/attributor.h"
#include "analysis/servers/profile.h"

namespace wbt {

// Follows the checkpoints of the driver or of the database: their phases, who wrote their data out, and
// what that cost the commits.
class CheckpointTracker {
  public:
    explicit CheckpointTracker(const Metadata& metadata) : start_(metadata.start), servers_(metadata) {}

    void add(const Phase& phase);
    void add(const Request& request);
    void add(const Site& site, Span span, const Blame& blame);  // a piece of a victim's wait
    void add(const BlamedCall& call);

    CheckpointPhase phase_during(double from_s, double to_s) const;

    std::vector<Checkpoint> finish(double end_s);

  private:
    bool in_progress() const { return !checkpoints_.empty() && !checkpoints_.back().finished; }
    std::span<Checkpoint> overlapping(Span span);

    bool is_commit(const Site& site) const;
    Job job_behind(const Origin& origin) const;
    bool is_of_checkpointer(const Origin& origin) const;

    Micros start_;
    Servers servers_;
    std::vector<Checkpoint> checkpoints_;
    double write_start_s_ = 0;
    bool syncing_ = false, synced_ = false;
};

}  // namespace wbt
