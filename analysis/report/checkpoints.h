#pragma once

#include "analysis/report/report.h"

namespace wbt {

// Follows the checkpoints of the driver or of the database.
class CheckpointTracker {
  public:
    explicit CheckpointTracker(const Metadata& metadata) : start_(metadata.start) {}

    void add(const Phase& phase);
    void add(const Request& request);

    // "write", "sync" or "" for a stretch of the run.
    std::string phase_during(double from_s, double to_s) const;

    std::vector<Checkpoint> finish(double end_s);

  private:
    bool in_progress() const { return !checkpoints_.empty() && !checkpoints_.back().finished; }

    Micros start_;
    std::vector<Checkpoint> checkpoints_;
    bool syncing_ = false, synced_ = false;
};

}  // namespace wbt
