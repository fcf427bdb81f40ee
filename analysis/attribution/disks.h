// Whose work a task waited for when it waited on the disks beneath a file system.
#pragma once

#include <deque>
#include <vector>

#include "analysis/attribution/array_work.h"
#include "analysis/attribution/disk_timeline.h"

namespace wbt {

// A bio that a cgroup's limit held back, and that has since completed.
struct LimitedBio {
    Micros released = 0;
    Micros completed = 0;
    OriginRef origin;
    OriginRef limit;  // names the cgroup and its setting
    std::uint32_t disks = 0;
    bool is_read = false;
};

class Disks {
  public:
    explicit Disks(const Metadata& metadata);

    void add(const Request& request);
    void note_loss();
    void settle(Micros time);
    void forget_before(Micros time);

    // Of the disks in `mask`, the one that held up a wait during `span`.
    std::optional<std::size_t> bottleneck(std::uint32_t mask, Span span) const;

    // Adds the work of that disk during `span`, and of the disks beneath it if it is a loop device.
    // Returns how long it was idle, and so was the RAID layer above it.
    Micros served(std::size_t disk, Span span, Blame& blame, int depth = 0) const;

    const Speed& speed(std::size_t disk) const { return timelines_[disk].speed(); }

    const DiskTimeline& timeline(std::size_t disk) const { return timelines_[disk]; }

    // In order of completion.
    const std::deque<LimitedBio>& limited() const { return limited_; }

  private:
    Micros served_by_disk(std::size_t disk, Span span, Blame& blame, int depth) const;

    std::vector<Disk> disks_;
    std::vector<DiskTimeline> timelines_;
    std::vector<ArrayWork> arrays_;                        // one for each file system
    std::vector<std::optional<std::size_t>> array_above_;  // by disk
    Detail limit_setting_;
    std::deque<LimitedBio> limited_;
};

}  // namespace wbt
