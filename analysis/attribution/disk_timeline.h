// Whose work one disk was doing at each moment (rules 3 to 5 and 14).
//
// The kernel shows when a request enters and leaves a disk, not when the disk works on it. So the
// time between two completions goes to the request that completes, and requests that complete
// together share it by their expected cost.
#pragma once

#include <deque>
#include <memory>
#include <optional>
#include <vector>

#include "analysis/attribution/allowance.h"
#include "analysis/attribution/blame.h"
#include "analysis/attribution/own_time.h"
#include "analysis/attribution/slowdown.h"
#include "analysis/attribution/speed.h"
#include "analysis/attribution/write_cache.h"
#include "analysis/trace/event.h"
#include "analysis/trace/metadata.h"

namespace wbt {

class DiskTimeline {
  public:
    // Nothing is known of the time before `start`.
    DiskTimeline(const Disk& disk, Micros start);

    void add(const Request& request);

    // Events were lost, so what the disk's cache holds is unknown until the next flush.
    void note_loss();

    // Accounts for the requests that completed up to `time`, without waiting for more to join them.
    void settle(Micros time);
    void forget_before(Micros time);

    // Adds the work done during `span` to `blame`, and returns how long the disk was idle.
    Micros served(Span span, Blame& blame) const;

    // During a lasting slowdown, it is the speed from before.
    const Speed& speed() const { return speed_; }
    // The latest cap that was seen to bind.
    std::optional<Cap> cap() const { return allowance_.cap(); }

  private:
    struct Slice {
        Span span;
        OriginRef origin;  // or `mix`; neither when the disk was idle
        std::shared_ptr<const Mix> mix;
        double bytes_per_micro = 0;
        Micros last_issue = 0;
        // Its requests went through as if alone, so they held up no older one that was still in the disk.
        bool passed = false;

        bool idle() const { return !origin && !mix; }
    };

    struct Member {
        Operation operation;
        std::uint64_t bytes;  // for a flush, what it had to write
        OriginRef origin;
        Span in_disk;
        bool fua;
        double expected;
        std::optional<Debts> debts;  // of a flush
    };

    // The requests that completed together.
    struct Batch {
        std::vector<Member> members;
        Micros first_issue = 0, last_issue = 0, first_completion = 0, end = 0;
        std::optional<Micros> flush_issue;
        OriginRef unknown_cache;  // set if it flushes writes that we did not see
        bool amid_backlog = false;
        double expected = 0;
    };

    // A batch's time, by who has it whatever else turns out.
    struct Division {
        Blame work;
        double excess = 0;  // what the disk's speed does not explain
    };

    // A batch whose excess is the device's, unless a cap turns out to explain it.
    struct Pause {
        Allowance::Service service;
        Division division;
        std::shared_ptr<Mix> mix;  // its slices'
    };

    void count(const Request& request);
    void note_in_cache(const Request& request);
    bool joins_batch(const Request& request) const;
    void enlist(Batch& batch, const Request& request, WriteCache& cache) const;
    void close_batch();
    Micros reclaim_passed_time(std::vector<std::size_t>& reclaimed);
    Allowance::Service service_of(const Batch& batch, Micros micros) const;
    Division divide(const Batch& batch, double micros) const;
    const OriginRef& excess_owner(const Batch& batch, Micros micros) const;
    Mix mix_of(const Pause& pause, const OriginRef& owner) const;
    void judge_again(Micros since);
    void note_own_times(Micros last_completion);
    void learn(double micros, bool alone);
    void append(Slice slice);
    void sight(const Request& request);
    Micros served_in_slices(Span span, Blame& blame) const;
    Micros served_unfinished(Span span, Blame& blame) const;

    bool has_write_cache_;
    OriginRef device_;
    OriginRef before_trace_;
    OriginRef unknown_cache_;  // set while the cache holds writes that we did not see
    Speed speed_;
    Slowdown slowdown_;
    Allowance allowance_;
    WriteCache cache_;
    Batch batch_;
    std::deque<Slice> slices_;
    std::deque<Pause> pauses_;
    OwnTimes own_times_;
    Micros start_;
    std::optional<Micros> backlog_until_;  // the latest completion of work from before the trace
    Micros end_;                           // of the last slice
    Micros reclaimable_until_ = 0;         // no idle or passed slice ends later
    std::optional<Request> unfinished_;
};

}  // namespace wbt
