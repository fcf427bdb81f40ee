// Saves traces on a thread of its own, so that a stalled disk or log never stops the recording.
#pragma once

#include <atomic>
#include <functional>
#include <optional>
#include <string>

#include "userspace/record/worker.h"
#include "userspace/watch/archive.h"
#include "userspace/watch/entry.h"

namespace wbt::watch {

// A moment worth keeping.
struct Capture {
    std::string trigger;  // "stall", "incident" or "signal"
    Micros unix_time = 0;
    std::optional<Stall> stall;  // the worst of the finished ones that asked for it
    Snapshot snapshot;
    Micros threshold = 0;
    Micros new_since = 0;  // an earlier trace holds what came before
    bool held_up = false;  // the live analysis, which knows a longer past, saw an incident

    std::size_t size() const { return snapshot.bytes(); }
};

struct Saved {
    std::string trigger;
    Micros unix_time = 0;
    std::string caption;
    Result<std::string> path;
    std::uint32_t dropped = 0;     // captures that were given up while this one waited
    std::vector<Entry> incidents;  // those that no earlier trace told of
};

class Saver {
  public:
    // Called on the saver's thread.
    using Listener = std::function<void(const Saved&)>;

    // While `queue_bytes` of captures wait for the disk, more are given up. The destructor saves the rest.
    Saver(Archive archive, std::uint64_t queue_bytes, Listener listener);

    // Never waits for the disk.
    void submit(Capture capture);

  private:
    void save(const Capture& capture);

    Archive archive_;
    Listener listener_;
    std::atomic<std::uint32_t> dropped_{0};
    std::optional<Span> told_;  // the latest incident
    Worker<Capture> worker_;    // last, so that it ends before the rest is destroyed
};

// Whether `stall` matters more than `other`. A process that waits for its own writes, as a checkpointer
// does at every checkpoint, matters less than any that waits for something else.
bool is_worse(const Stall& stall, const Stall& other);

struct Caption {
    std::string line;      // who stalled, for how long and because of whom; names are not escaped
    bool routine = false;  // it was saved for stalls on a task's own writes, and nobody else was held up
    std::vector<Entry> entries;  // that reach the threshold; none on a signal
};

Caption caption_of(const Capture& capture);

}  // namespace wbt::watch
