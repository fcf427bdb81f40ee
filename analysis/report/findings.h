// Calls that were fast, and wrong (rule 9).
#pragma once

#include <map>
#include <unordered_set>

#include "analysis/report/report.h"

namespace wbt {

class FindingTracker {
  public:
    explicit FindingTracker(const Metadata& metadata);

    void add(const Request& request);
    void add(const Commit& commit);
    void add(const Loss& loss);
    void add(const Call& call);  // a victim's

    std::vector<Finding> finish() const;

  private:
    // Calls that fit a pattern, among those that could.
    struct Tally {
        Finding finding;
        std::uint64_t candidates = 0;
    };

    void note(FindingKind kind, const Call& call);
    void tally(FindingKind kind, const Call& call, bool fits);
    void check_errors(const Call& call);
    void check_range_sync(const Call& call);
    void check_durable_sync(const Call& call);
    Micros latest(const std::array<Micros, max_disks>& times, std::uint32_t disks) const;

    Micros start_;
    std::uint32_t cached_disks_ = 0;  // whose flushes we would see
    std::array<Micros, max_disks> last_flush_{}, last_commit_{};
    Micros last_loss_ = 0;
    bool range_sync_wrote_ = false;
    std::map<FindingKind, Finding> certain_;
    std::map<std::pair<FindingKind, std::string>, Tally> patterns_;  // by kind and directory
    std::unordered_set<std::string> failed_files_;
};

}  // namespace wbt
