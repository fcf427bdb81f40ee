// A run of syncbench: how to make it, what it measured, and the forms of that.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <cstddef>
#include <functional>
#include "analysis/base/named_enum.h"
#include "analysis/stats/histogram.h"
#include "analysis/trace/event.h"
#include "analysis/trace/metadata.h"
#include "userspace/syncbench/plan.h"

namespace wbt::syncbench {

// Operations done in some stretch of time.
struct Timing {
    Histogram latency;  // of whole operations
    double seconds = 0;

    std::uint64_t ops() const { return latency.count; }
    double ops_per_s() const { return seconds > 0 ? static_cast<double>(ops()) / seconds : 0; }
    void merge(const Timing& other);
};

// What the disks did during a test, less what other processes are known to have asked for.
struct DiskWork {
    std::uint64_t flushes = 0;
    std::uint64_t fua_writes = 0;
    std::uint64_t bytes = 0;
    std::uint64_t commits = 0;
    std::uint64_t own_barriers = 0;    // the flushes and FUA writes that the test itself sent
    std::uint64_t other_barriers = 0;  // those of other processes, counted nowhere else
    std::uint64_t other_syncs = 0;     // signs of other processes' syncs, which the journal serves too
    std::uint64_t lost_events = 0;
};

WBT_NAMED_ENUM(Durability, flushed, not_flushed, unknown)

struct Verdict {
    Durability durability = Durability::unknown;
    std::string reason;  // empty for `flushed`
};

// One test on one path.
struct Row {
    Test test;
    std::string refusal;  // why it could not run; empty when it ran
    std::vector<Timing> repeats;
    std::optional<DiskWork> work;  // empty without a trace
    Verdict verdict;

    Timing total() const;
    std::vector<double> rates() const;  // of the repeats
    bool measured() const { return !repeats.empty(); }
    // The standard deviation of the repeats' rates, in percent of their mean.
    std::optional<double> spread_percent() const;
    // Whether so few events were lost that the counts still hold.
    bool counted() const { return work && work->lost_events <= 1 + total().ops() / 100; }
    std::optional<double> per_op(std::uint64_t DiskWork::*counter) const;
};

struct Results {
    Metadata metadata;
    Plan plan;
    Micros duration_per_test = 0;
    bool under_checkpoint = false;
    bool complete = true;
    std::string untraced_because;        // empty with a trace
    std::vector<std::vector<Row>> rows;  // for each of Metadata::file_systems, parallel to Plan::tests
};

// Runs a plan on each path, with the trace and the checkpointer beside it.
struct SessionOptions {
    Micros duration_per_test = 0;  // over all its repeats
    std::uint32_t repeats = 5;
    bool trace = true;
    bool under_checkpoint = false;
    std::function<void(double fraction, std::uint32_t repeat, const Test& test)> on_progress;
    std::function<void(const Error& why)> on_untraced;
};

// Each round runs every test on every path once, so that a disk whose speed drifts treats them alike.
// After a stop signal it returns what it has.
Result<Results> run_session(const Plan& plan, const Metadata& metadata, const SessionOptions& options);

// Leaves out each percentile that too few operations stand behind.
Latency supported_latency(const Histogram& histogram);

// `width` is for the sentences. The tables take 100 columns.
std::string render_text(const Results& results, std::size_t width);

std::string render_json(const Results& results);

// The first path's rows, as scripts that read pg_test_fsync's output expect them.
std::string render_pg_test_fsync(const Results& results);

}  // namespace wbt::syncbench
