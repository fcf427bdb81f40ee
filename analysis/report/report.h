// The result of an analysis. It holds every conclusion: renderers choose and word, and judge nothing.
// Times named *_s count from Metadata::start.
#pragma once

#include <map>
#include <numbers>
#include <optional>
#include <span>
#include <vector>

#include "analysis/attribution/wait_kind.h"
#include "analysis/base/text.h"
#include "analysis/trace/metadata.h"

namespace wbt {

// A share of some waiting. Lists of parts are sorted, largest first, and add up to that waiting.
struct Part {
    OriginRef origin;  // never null
    bool own = false;  // the origin's process is the victim's
    bool inferred = false;
    double ms = 0;
    std::uint64_t bytes = 0;  // what the disk served for the origin meanwhile; filled in for stalls only
    bool sibling = false;     // it is `own`, but another thread's other work

    bool is_by_itself() const { return own && !sibling; }
    bool is_own_flush() const { return is_by_itself() && origin->cause == Cause::app_flush; }
    // Of its own bytes too, so that nobody interfered.
    bool is_own_price() const { return is_own_flush() && (!origin->dirtier || origin->is_by_dirtier()); }
};

// What the disks served for one job.
struct Sender {
    OriginRef origin;  // never null
    double bytes = 0;
};

// Where a task waited. docs/method.md lists the kinds.
struct WaitShare {
    WaitKind kind = WaitKind::other;
    double ms = 0;
};

// What is left of some work once advice on it is taken. All 0 when it is out of the commits' way.
struct Pace {
    double bytes_per_s = 0;
    double burst_bytes = 0;  // the most that it is likely to send at once
};

struct Advice {
    PublicText rule;           // its row in docs/advice.md
    SentenceText action;       // "checkpoint_flush_after=256kB"
    SentenceText line;         // to paste; empty where nothing can be set
    PublicText price;          // what it costs
    SentenceText evidence;     // "the checkpointer left 412 MiB for its final fsync"
    double harm_ms = 0;        // the most that it can take off the hold-up
    std::optional<Pace> pace;  // empty where that cannot be told
};

struct Stall {
    double start_s = 0;
    double duration_ms = 0;
    SiteRef site;
    bool inferred = false;    // no hook marked the call's start and end
    bool unfinished = false;  // still in progress when the trace ended
    std::vector<WaitShare> waits;
    std::vector<Part> blame;
    StackRef stack;  // of its longest sleep; may be null
    std::vector<Advice> advice;
};

// Counts of latencies: row n holds those under 2^n * 16 us, and the last all that are longer.
using HeatColumn = std::array<std::uint32_t, 22>;

WBT_NAMED_ENUM(CheckpointPhase, none, write, sync)

// One second, or one reporting interval of the load.
struct Interval {
    double start_s = 0;
    double end_s = 0;
    std::optional<LoadSample> load;  // `latency` is filled in and `histogram` left empty
    double rested_s = 0;             // in which no wait was timed
    std::uint64_t syncs = 0;         // the victims' sync calls
    Latency sync_ms;
    HeatColumn heat{};  // of the load where it has a histogram, else of the sync calls
    double waited_ms = 0;
    std::vector<Part> blame;
    double longest_stall_ms = 0;  // the whole length of the longest stall that touches the interval
    double ongoing_ms = 0;        // the age at end_s of the oldest wait still in progress
    double felt_stall_ms = 0;     // the longest call of those who serve the load
    bool spike = false;           // it is part of an incident
    bool partly_seen = false;     // some waits may be hidden, so a spike without a culprit clears nothing
    // What a spike is put down to. Empty when waiting on the file system does not explain it, or when there
    // is no trace.
    std::optional<Part> culprit;
    double culprit_share = 0;        // of its cause, in the hold-up
    double culprit_alone_share = 0;  // of that one process or part
    CheckpointPhase phase = CheckpointPhase::none;
    PerCause<std::uint64_t> disk_bytes{};
    std::vector<Sender> senders;  // the largest few of them, under ReportOptions::keep_senders
    std::uint64_t flushes = 0;
    std::optional<DirtyMemory> dirty;

    double length_s() const { return end_s - start_s; }
    double timed_s() const { return std::max(length_s() - rested_s, 0.0); }
    // Empty when it was all but wholly at rest.
    std::optional<double> syncs_per_s() const {
        if (rested_s > 0 && timed_s() < 0.02) return std::nullopt;
        return timed_s() > 0 ? static_cast<double>(syncs) / timed_s() : 0;
    }
    std::optional<double> tps() const {
        if (!load || load->duration <= 0) return std::nullopt;
        return load->transactions / to_seconds(load->duration);
    }
};

// A thread's waiting in an incident, less the price of its own bytes.
struct HeldUp {
    SiteRef site;  // never null; it and the next two are those of its longest wait
    double ms = 0;
    SiteRef behind;   // for a lock or a pipe: the thread at the head of the queue
    PublicText lock;  // the server's name for that lock
    double longest_ms = 0;
    bool is_culprit = false;  // it did much of the harm, at other work than those who suffered it

    void merge(const HeldUp& more) {
        const double sum_ms = ms + more.ms;
        if (!site || more.longest_ms > longest_ms) *this = more;
        ms = sum_ms;
    }
};

// A server held its clients back until its own writes were done.
struct Throttle {
    PublicText server, kind, words;  // as in Notice
    double ms = 0;
};

// What a server's log says of one stretch of time, or the sum of several of one kind.
struct LogNotice {
    PublicText server, kind, words;  // as in Notice
    NoticeSense sense = NoticeSense::other;
    double start_s = 0, end_s = 0;
    double longest_ms = 0, total_ms = 0;  // 0 when the log does not time it
    std::uint64_t count = 1;

    bool blames_storage() const {
        return sense == NoticeSense::slow_storage || sense == NoticeSense::throttle;
    }
};

// What other programs' logs add, beyond a load and checkpoints.
struct LogFacts {
    std::vector<LogNotice> notices;  // in time order; of very many, the longest
    std::vector<LogNotice> kinds;    // the sums of them all; those that blame storage first, longest first
    std::map<PublicText, std::map<PublicText, double>> figures;  // for each server whose log was given
    std::optional<Latency> sync_ms;                              // of a benchmark that times its syncs
    bool has_local_dates = false;  // Metadata::start is a date in a zone that is not known
};

// What the busiest disk did in an incident. Speeds are over the time in which it had work.
struct Headroom {
    std::size_t disk = 0;  // in Report::disks
    double bytes = 0, busy_s = 0;
    std::optional<bool> faster_helps;

    double bytes_per_s() const { return bytes / busy_s; }
};

// Of a worst commit that was not measured. The range is a factor of 3 or 50 ms wide.
struct Estimate {
    double likely_ms = 0;

    double low_ms() const { return std::clamp(2 * (likely_ms - 30), 0.0, likely_ms / std::numbers::sqrt3); }
    double high_ms() const { return high_from(low_ms()); }
    static double high_from(double low) { return std::max(3 * low, low + 50); }
};

// A span in which clients were held up well beyond what is usual for them.
struct Incident {
    double start_s = 0;
    double end_s = 0;
    double worst_ms = 0;          // the longest that one transaction or call waited
    std::optional<bool> storage;  // whether storage explains it; empty when that is unknown
    std::vector<Part> culprits;
    std::vector<HeldUp> held_up;  // longest first
    std::vector<Advice> advice;
    std::optional<Throttle> throttle;
    std::vector<LogNotice> notices;  // sums, ordered as LogFacts::kinds
    std::optional<Headroom> headroom;
    std::optional<Estimate> without_culprit, with_advice;  // the first of each
    bool is_over = false;                                  // a calm interval was seen after it
    std::optional<std::size_t> episode;  // its worst, in Report::episodes; empty where those do not reach

    std::vector<const HeldUp*> clients() const {
        std::vector<const HeldUp*> threads;
        for (const HeldUp& thread : held_up) {
            if (!thread.is_culprit) threads.push_back(&thread);
        }
        return threads;
    }
    double lost_ms() const {
        double ms = 0;
        for (const HeldUp* client : clients()) ms += client->ms;
        return ms;
    }

    // Null unless a server's lock explains a real share of the worst wait, and storage does not.
    const HeldUp* longest_in_lock_queue() const {
        const bool queued =
            storage != true && !held_up.empty() && !held_up[0].lock.empty() && held_up[0].ms >= worst_ms / 4;
        return queued ? held_up.data() : nullptr;
    }
};

WBT_NAMED_ENUM(RunOutcome, unknown, healthy, elsewhere, stalled, failing)

struct BlindSpot {
    BlindKind kind = BlindKind::other;
    SentenceText meaning;     // what is hidden, and how to see it
    bool hides_waits = true;  // or else only some of their causes
};

// Consecutive spikes with one cause, within one incident.
struct Episode {
    std::size_t first = 0, last = 0, worst = 0;  // in Report::intervals; the worst has the lowest throughput
    double worst_ms = 0;                         // the longest latency or stall that is known in it
    std::optional<double> load_s;  // the worst one's end by the load's own clock, if that differs
};

// Stalls of one program in one call, with one main cause.
struct StallGroup {
    std::size_t longest = 0;  // in Report::stalls
    std::size_t count = 0;
};

// The most that any one interval saw.
struct Peaks {
    double bytes_per_s = 0;             // of the disks
    std::uint64_t writeback_bytes = 0;  // that the kernel wrote back
    std::optional<DirtyMemory> dirtiest;

    void add(const Interval& interval, double seconds);
};

struct ProcessWaiting {
    ProcessRef process;
    double waited_ms = 0;
    std::vector<Part> blame;
};

// The victims' calls of one name: all the sync calls where those are hooked, and others that slept.
struct CallTotals {
    CallName call = CallName::none;
    Histogram latency;
    std::uint64_t failed = 0;
    std::vector<WaitShare> waits;
};

// The part of the victims' waiting that was not the load's clients': a checkpointer's, another program's.
struct OtherJobs {
    double waited_ms = 0, stalled_ms = 0;
    PerCause<double> waited_by_cause{}, stalled_by_cause{};
    std::vector<WaitShare> waits;
    std::vector<CallTotals> calls;
};

// The victims' sync_file_range calls.
struct RangeSyncs {
    std::map<std::uint32_t, std::uint64_t> calls_by_flags;
    std::uint64_t median_bytes = 0;  // a length of 0 means "to the end of the file", and counts as 0
    std::uint64_t total_bytes = 0;
};

struct DiskTotals {
    PathText name;
    std::uint64_t reads = 0, writes = 0, discards = 0, flushes = 0, fua_writes = 0, errors = 0;
    std::uint64_t write_errors = 0;                             // those of the errors that can lose data
    std::optional<double> cap_bytes_per_s, cap_requests_per_s;  // the allowance that it was seen to keep to
    std::uint64_t read_bytes = 0, written_bytes = 0;
    double busy_s = 0;
    double most_bytes_per_s = 0;  // while it had work
    bool had_long_queue = false;  // or else it may be much faster than that
};

WBT_NAMED_ENUM(FindingKind, error_consumed, growing_log, range_sync_no_io, sync_after_failure, sync_failed,
               sync_without_flush)

// Something wrong that took no time: a failed sync, a flush that never reached the disk.
struct Finding {
    FindingKind kind = FindingKind::sync_failed;
    SiteRef site;  // the first case; may be null
    std::uint64_t count = 0;
    double first_s = 0;
    PublicText meaning;

    bool is_grave() const { return kind != FindingKind::growing_log; }
    bool is_write_error() const {
        return kind == FindingKind::sync_failed || kind == FindingKind::error_consumed;
    }
};

struct Checkpoint {
    double start_s = 0;
    double end_s = 0;
    double write_s = 0;  // the write phase's length
    double sync_start_s = 0;
    double sync_s = 0;  // the sync phase's length
    bool finished = false;
    bool approximate = false;
    ValueText reason;
    std::optional<std::uint64_t> bytes;
    // Who sent data files to the disk meanwhile. These five are 0 without a trace.
    std::uint64_t range_sync_bytes = 0, fsync_bytes = 0, kernel_bytes = 0;
    double commit_stall_ms = 0;  // the commits' waiting that is blamed on the checkpointer's writes
    double worst_commit_ms = 0;  // the longest flush of the log meanwhile, whatever it waited for
    bool knows_write = true, knows_sync = true;  // a log can leave write_s and sync_s open
    double worst_latency_ms = 0;                 // of the load meanwhile

    bool shows_sync() const { return knows_sync && (finished || sync_s > 0); }
    bool is_forced_by_log() const { return lists(reason, "wal") || lists(reason, "xlog"); }
    double outside_phases_s() const {
        return finished && knows_sync ? end_s - start_s - write_s - sync_s : 0;
    }
};

struct LoadTotals {
    double transactions = 0;
    double duration_s = 0;
    double tps = 0;
    Latency latency;
    Histogram histogram;  // empty when the source has none
    std::uint64_t failed = 0;
    std::optional<std::uint64_t> skipped, late;
};

// How a run of the load driver went, beyond what its events show.
struct DriverOutcome {
    bool interrupted = false;
    double backlog_ms = 0;  // the age at the end of the oldest open transaction
    std::uint64_t log_bytes = 0, evicted_bytes = 0, overdue_checkpoints = 0;
    std::optional<double> target_ms;  // with the next two: under adaptive pacing
    bool held_latency = false;
    std::uint64_t window_bytes = 0;
};

// The figures by which a twin is held against its original.
struct CommitFigures {
    std::optional<double> worst_ms, p99_ms;
    std::optional<double> sync_p99_ms;  // of the log's syncs, for an original whose load has no percentiles
    PerCause<double> shares{};          // of the worst incident's culprits; all 0 without one
};

// How a run under --like compares with the trace that it was fitted to.
struct Likeness {
    CommitFigures original, twin;
    std::vector<PublicText> fitted, not_fitted;  // sentences
    std::vector<PublicText> changed;             // the options that were given over the fit
    std::optional<bool> reproduced;              // empty when the run was changed, or there was no stall
    PublicText verdict;
};

// How to learn more than other tools' logs can tell.
struct NextStep {
    PublicText step, command;
};

struct Report {
    Metadata metadata;
    PublicText zone;                 // in which dates are shown; empty for UTC
    double first_s = 0, last_s = 0;  // of the whole run, of which --from and --to may have chosen a part
    double start_s = 0;
    double duration_s = 0;
    double rested_s = 0;  // the part of that in which no wait was timed
    bool complete = true;
    std::uint64_t events = 0;
    std::uint64_t lost_events = 0;
    std::map<PublicText, std::uint64_t> losses;  // by counter
    std::uint64_t skipped_hooks = 0;             // see skipped_hooks_counter
    std::vector<SentenceText> warnings;

    RunOutcome outcome = RunOutcome::unknown;
    PublicText verdict;
    std::vector<Incident> incidents;  // in time order; of very many, the worst
    std::uint64_t incident_count = 0;
    std::vector<BlindSpot> blind_spots;
    bool saw_direct_io = false;

    bool short_waits_prevail = false;  // so waited_ms tells more than stalled_ms
    double waited_ms = 0;              // all of the victims' waiting, short waits included
    PerCause<double> waited_by_cause{};
    double stalled_ms = 0;  // the part of it that was in stalls
    PerCause<double> stalled_by_cause{};
    std::vector<Part> blame;       // of waited_ms
    std::vector<WaitShare> waits;  // of waited_ms

    std::vector<Interval> intervals;
    std::vector<Episode> episodes;  // in time order
    Peaks peaks;                    // of all intervals, kept or not
    std::uint64_t stall_count = 0;
    std::vector<Stall> stalls;              // the worst overall and the worst of each spike, longest first
    std::vector<StallGroup> stall_groups;   // of those, in the same order
    std::vector<ProcessWaiting> processes;  // longest first
    std::vector<CallTotals> calls;
    Histogram syncs;  // the sync calls among them
    RangeSyncs range_syncs;
    std::vector<DiskTotals> disks;
    std::uint64_t journal_commits = 0;
    std::map<PublicText, std::uint64_t> flusher_bytes;  // by the reason or the call that it worked for
    std::map<PublicText, double>
        activity;  // by the metrics' names in docs/compare.md; unknown ones are absent
    OtherJobs other_jobs;
    std::vector<Finding> findings;
    std::vector<Checkpoint> checkpoints;
    std::optional<LoadTotals> load;
    std::optional<double> usual_tps;  // the median of the calm intervals
    PublicText load_source;           // "pgbench progress lines", when it is from a log
    std::optional<DriverOutcome> driver;
    std::optional<Likeness> likeness;
    std::vector<Advice> advice;
    std::vector<NextStep> next_steps;
    LogFacts logs;

    // Those that overlap that time.
    std::span<const Interval> intervals_in(double from_s, double to_s) const {
        const auto first = std::ranges::upper_bound(intervals, from_s, {}, &Interval::end_s);
        return {first, std::ranges::lower_bound(first, intervals.end(), to_s, {}, &Interval::start_s)};
    }
    // In `incidents`: the one that the interval is part of.
    std::optional<std::size_t> incident_of(const Interval& interval) const {
        const auto incident = std::ranges::upper_bound(incidents, interval.start_s, {}, &Incident::end_s);
        if (incident == incidents.end() || incident->start_s >= interval.end_s) return std::nullopt;
        return incident - incidents.begin();
    }
    // Null for an incident that no interval shows.
    const Interval* worst_of(const Incident& incident) const {
        return incident.episode ? &intervals[episodes[*incident.episode].worst] : nullptr;
    }
    std::optional<double> lowest_tps(const Incident& incident) const {
        return incident.episode ? worst_of(incident)->tps() : std::nullopt;
    }
    // From 1, in time order.
    std::size_t number_of(const Incident& incident) const { return &incident - incidents.data() + 1; }
    bool knows_checkpoints() const { return !checkpoints.empty() || metadata.checkpoints_known; }
    std::ptrdiff_t spikes_in(CheckpointPhase phase) const {
        return std::ranges::count_if(intervals,
                                     [&](const Interval& one) { return one.spike && one.phase == phase; });
    }
};

}  // namespace wbt
