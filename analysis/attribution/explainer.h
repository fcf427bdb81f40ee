// Whose work one sleep waited for.
#pragma once

#include <deque>
#include <unordered_map>

#include "analysis/attribution/coverage.h"
#include "analysis/attribution/disks.h"
#include "analysis/attribution/span_cache.h"
#include "analysis/attribution/wait_kind.h"

namespace wbt {

// A sleep with its kind.
struct Wait {
    Span span;
    Micros woken = 0;
    WaitKind kind = WaitKind::other;
    SiteRef site;
    ProcessRef waker;
    std::uint32_t waker_tid = 0;
    bool unfinished = false;
    std::uint32_t disks = 0;
    TaskRef waker_task;
};

class Explainer {
  public:
    // Stands for whichever thread holds the lock on a server's log.
    static constexpr std::uint32_t log_writer = UINT32_MAX;

    explicit Explainer(const Metadata& metadata) : disks_(metadata) {}

    Disks& disks() { return disks_; }
    void add(const Request& request);
    void remember(std::uint32_t tid, const Wait& wait);
    void note_loss(Span span);
    // `inferred` when only its sleeps show the call, and not that it succeeded.
    void note_freeze(const SiteRef& site, Micros time, bool inferred);
    // Keeps what a wait for the log that ends after `now` may yet need.
    void forget_before(Micros time, Micros now);

    // Adds exactly `part.length()` to `blame`; `part` lies within the wait.
    void explain(const Wait& wait, Span part, Blame& blame);

    // The same for `micros` in which a thread was not seen to sleep, somewhere within `call`.
    void explain_running(Span call, Micros micros, Blame& blame);

  private:
    // The latest one that a call asked for. Device mapper freezes without such a call.
    struct Freeze {
        SiteRef site;
        Micros time = 0;
        Micros thawed = INT64_MAX;  // when it let its first waiter go
        bool inferred = false;
    };

    void explain_seen(const Wait& wait, Span part, Blame& blame, int depth);
    void explain_asleep(const Wait& wait, Span part, Blame& blame, int depth);
    void follow(const Wait& wait, Span part, Blame& blame, int depth);
    void follow_queue(const Wait& wait, Span part, Blame& blame);
    void explain_gap(const Wait& wait, Span gap, Blame& blame);
    void explain_by_disk(const Wait& wait, Span part, Blame& blame);
    void explain_dirty_throttle(const Wait& wait, Span part, Blame& blame);
    // Leaves the disk's work in served_, and returns how long it was idle.
    double find_served(std::size_t disk, Span span);
    const LimitedBio* limit_that_ended(const Wait& wait, Micros slack) const;
    bool is_crowded() const;
    const Site* freezer_of(const Wait& wait) const;
    std::uint32_t awaited_thread(const Wait& wait) const;

    const OriginRef& own_work(const Wait& wait);
    const OriginRef& named(Cause cause, Detail detail, const ProcessRef& process = nullptr,
                           const std::string& path = {}, bool inferred = false,
                           const TaskRef& task = nullptr);

    Disks disks_;
    std::unordered_map<std::uint32_t, std::deque<Wait>> history_;
    Coverage losses_;
    Coverage slots_unused_;  // a task had been given a slot in a disk's queue, and waited for a CPU
    SpanCache shared_;
    Micros now_ = 0, faded_at_ = 0;
    double recent_waiting_ = 0;  // the victims', fading with time
    Freeze freeze_;
    std::unordered_map<std::uint64_t, OriginRef> origins_;
    Blame served_;  // scratch
    int steps_left_ = 0;
};

}  // namespace wbt
