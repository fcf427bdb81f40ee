// Counts what the trace shows during each test.
#pragma once

#include <cstdint>
#include <map>
#include <mutex>
#include <vector>

#include "analysis/trace/event.h"
#include "userspace/syncbench/results.h"

namespace wbt::syncbench {

class Tally {
  public:
    // Before the first event: the process that runs the tests, as the trace numbers it.
    void set_own_pid(std::uint32_t pid) { pid_ = pid; }

    // From `start` until end(), what happens on `disks` counts for `row`. Windows do not overlap.
    void begin(std::size_t row, std::uint32_t disks, Micros start);
    void end(Micros time);

    // From any thread, in time order, and later than the begin() and end() that came before the event.
    void add(const Event& event);

    DiskWork work_of(std::size_t row) const;

  private:
    struct Window {
        std::size_t row;
        std::uint32_t disks;
        Micros start, end;
    };

    // Null when the time lies in no window, or the window is on other disks.
    DiskWork* work_at(Micros time, std::uint32_t disks);
    void count(const Request& request);
    void count(const Sleep& sleep);
    void count(const Commit& commit);
    void count(const Loss& loss);

    std::uint32_t pid_ = 0;
    mutable std::mutex mutex_;
    std::vector<Window> windows_;
    std::map<std::size_t, DiskWork> work_;
};

}  // namespace wbt::syncbench
