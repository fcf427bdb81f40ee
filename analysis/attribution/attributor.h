// Turns a stream of events into the victims' waits and calls, each with its blame.
#pragma once

#include <deque>
#include <unordered_map>
#include <variant>

#include "analysis/attribution/explainer.h"

namespace wbt {

// Time by where it was spent.
class WaitTimes {
  public:
    void add(WaitKind kind, Micros micros);
    void add(const WaitTimes& other);
    void clear() { times_.clear(); }
    const std::vector<std::pair<WaitKind, Micros>>& times() const { return times_; }

  private:
    std::vector<std::pair<WaitKind, Micros>> times_;
};

// One call or page fault of a victim. In a stall, `blame` and `waits` each add up to the span.
struct BlamedCall {
    SiteRef site;
    Span span;
    Micros earlier = 0;  // how long it had lasted when the trace began; no part of `span`
    bool is_stall = false;
    bool inferred = false;
    bool unfinished = false;
    Blame blame;
    WaitTimes waits;
    StackRef stack;
};

class WaitListener {
  public:
    virtual ~WaitListener() = default;
    // Waits are reported in pieces that end at such times. The result must be later than `time`.
    virtual Micros boundary_after(Micros time) = 0;
    // `call_age` is how long the call had lasted when the whole wait ended.
    virtual void on_wait(const SiteRef& site, Span span, const Blame& blame, Micros call_age) = 0;
    virtual void on_call(const BlamedCall& call) = 0;
    // It comes after every wait that ended before it.
    virtual void on_wakeup(const Wakeup& /*wakeup*/) {}
    // Whether a thread that sleeps there holds the lock that LogWait events wait for.
    virtual bool holds_log_lock(const Site& site) const = 0;
};

// The kernel keeps this much of a name, so a filter holds no more.
constexpr std::size_t longest_comm = 15;

bool is_victim(const Site& site, const VictimFilter& filter);

class Attributor {
  public:
    // A wait is judged this long after its end, once the completions around it are in.
    static constexpr Micros settling_time = 50 * millisecond;
    // The parts of a longer call add up, as a stall's do, whatever is listed as one.
    static constexpr Micros slow_call = 10 * millisecond;

    Attributor(const Metadata& metadata, WaitListener& listener);

    void add(const Event& event);

    // Judges all that is left. Waits still in progress become unfinished stalls.
    void finish();

    // Gives `visit` each wait in progress, with its call so far, and the blame of its part within `span`.
    using Preview = std::function<void(const SiteRef&, Span call, Span wait, const Blame&)>;
    void preview(Span span, const Preview& visit);

    // When the victims' oldest wait in progress began.
    Micros waiting_since() const { return waiting_since_; }

    // When the oldest call began that was still going from one sleep to the next at `time`, or else `time`.
    Micros in_call_since(Micros time) const;

    // classify(), remembered.
    WaitKind kind_of(const Sleep& sleep);

    const Disks& disks() { return explainer_.disks(); }

  private:
    // A thread can sleep in one call while its requests from others are in the disk.
    static constexpr std::uint32_t async_lane = 1U << 31;

    struct EndedSleep {
        Wait wait;
        StackRef stack;
        bool continues = false;
        bool bracketed = false;
        bool is_async = false;

        std::uint32_t lane() const { return wait.site->tid | (is_async ? async_lane : 0); }
    };
    struct EndedCall {
        SiteRef site;
        Span span;
        Micros elsewhere = 0;
    };
    struct OpenCall : BlamedCall {
        Micros slept = 0;
        Micros longest_sleep = 0;
        Micros elsewhere = 0;
    };

    void add_sleep(const Sleep& sleep);
    void note_earlier(std::uint32_t lane, Micros began);
    void add_async_wait(const Request& request);
    void add_log_wait(const LogWait& wait);
    void judge_until(Micros time);
    void judge(const EndedSleep& sleep);
    void judge(const EndedCall& ended);
    void judge(const Wakeup& wakeup) { listener_.on_wakeup(wakeup); }
    void close(OpenCall& call);
    void add_unslept(OpenCall& call, Span span, bool running);
    Span span_ending(Micros time, Micros duration);
    Span span_of(const auto& wait) {
        return wait.unfinished ? Span{std::max(wait.time - wait.duration, start_), wait.time}
                               : span_ending(wait.time, wait.duration);
    }
    const Blame& mark_own(const Site& site);
    void tidy();

    WaitListener& listener_;
    Micros start_, slower_than_;
    bool is_excerpt_;  // of a longer recording, which timed the waits that began before it
    VictimFilter victims_;
    Explainer explainer_;
    Micros clock_, next_tidying_ = 0, waiting_since_ = INT64_MAX;
    double long_span_credit_ = 10.0 * 86400 * second;
    std::deque<std::variant<EndedSleep, EndedCall, Wakeup>> unjudged_;
    std::unordered_map<std::uint32_t, EndedSleep> sightings_;  // by lane
    std::unordered_map<std::uint32_t, Span> async_waits_;      // the latest of each thread
    std::unordered_map<std::uint32_t, OpenCall> calls_;        // by lane; one without a site is closed
    std::unordered_map<std::uint32_t, Micros> earlier_;        // by lane, for its first call
    std::unordered_map<std::uint64_t, WaitKind> kinds_;
    Blame piece_, marked_;  // scratch
};

}  // namespace wbt
