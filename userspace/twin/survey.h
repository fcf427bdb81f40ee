// What a fit needs from a trace's events: the commits, and all other traffic, around one incident.
#pragma once

#include <span>
#include <unordered_map>
#include <unordered_set>

#include "analysis/attribution/blame.h"
#include "analysis/report/builder.h"

namespace wbt::twin {

// The files that are committed to, whose names differ only in their numbers.
struct LogFiles {
    std::string pattern;  // empty when nothing commits
    CallName call = CallName::none;
    ProcessRef committer;
    std::uint64_t least_bulk = 0;  // a write this large is no commit's own
    bool has_rival = false;        // other files take a good share of the commits

    bool holds(std::string_view path) const;
};

// Listens to a whole trace.
class LogFinder {
  public:
    void listen(ReportOptions& options);
    // The busiest, unless the incident held up the committers of another.
    LogFiles choose(const Incident* incident) const;

  private:
    struct Candidate {
        std::map<CallName, double> calls;
        double synchronous_writes = 0;
        std::array<std::uint64_t, 32> writes_by_size{};  // powers of two
        ProcessRef committer;

        std::pair<CallName, double> commits() const;
        std::uint64_t median_write() const;
    };

    Candidate* candidate_for(std::string_view path);

    std::map<std::string, Candidate> candidates_;
};

// One origin's requests, up to a pause.
struct Burst {
    OriginRef origin;
    bool is_read = false;
    Span span;
    double bytes = 0, requests = 0;
    double byte_micros = 0;  // each request's size times its latency
};

struct CommitSlot {
    static constexpr Micros length = 100 * millisecond;

    double log_bytes = 0;
    Histogram commits;  // waits for another's sync too
    Histogram syncs;
    Micros rested = 0;

    double timed_s() const { return to_seconds(std::max<Micros>(length - rested, 0)); }
};

struct RangeCalls {
    unsigned flags = 0;  // of any
    double count = 0, bytes = 0;
};

class Survey {
  public:
    Survey(LogFiles log_files, Span surveyed);
    void listen(ReportOptions& options);

    LogFiles log;
    Span span;
    std::vector<CommitSlot> slots;
    std::vector<Burst> bursts;  // of all but the commits
    std::vector<LoadSample> samples;
    std::vector<DirtyMemory> dirty;
    std::unordered_map<std::uint64_t, RangeCalls> range_calls;  // by job_hash
    std::size_t most_committers = 0;                            // in one second
    std::uint64_t smallest_log_write = UINT64_MAX;
    double log_bytes = 0, direct_log_bytes = 0, growing_syncs = 0, journal_commits = 0;
    double unkept_bytes = 0;  // of bursts beyond the limit on their number

    std::span<const CommitSlot> slots_in(Span within) const;

  private:
    CommitSlot* slot_at(Micros time);
    void add(const Request& request);
    void add(const Call& call);
    void add(const Rest& rest);
    void add(const Site& site, Span call);
    void add_commit(Span commit);

    std::unordered_map<std::uint64_t, std::size_t> latest_burst_;
    std::unordered_map<std::uint32_t, Span> log_waits_;  // that their thread's own sync may yet follow
    std::unordered_set<std::uint32_t> committers_;
    Micros committers_since_ = 0;
};

}  // namespace wbt::twin
