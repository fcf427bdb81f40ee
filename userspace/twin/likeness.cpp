// Says what was fitted, and how a twin's run compares with its original.
#include <fmt/format.h>

#include "analysis/report/parts.h"
#include "userspace/twin/twin.h"

namespace wbt::twin {
namespace {

using namespace load;

template <class Names, class Value>
std::string_view name_in(const Names& names, Value value) {
    return names[static_cast<std::size_t>(value)];
}

std::string time_text(double micros) {
    return format_ms(micros / millisecond);
}

std::string clients_sentence(const LoadOptions& load) {
    const ClientOptions& clients = load.clients;
    const std::string pace = clients.rate > 0 ? fmt::format("{} commits a second on a schedule", clients.rate)
                             : clients.think_time > 0 ? fmt::format("each pausing {} after a commit",
                                                                    format_ms(to_ms(clients.think_time)))
                                                      : "flat out";
    return fmt::format("{}, {}; {} of log each, made durable by {}, in {} files",
                       counted(clients.count, "client"), pace, format_bytes(load.wal.record_size),
                       name_in(wal_sync_method_names, load.wal.sync_method),
                       name_in(segment_supply_names, load.wal.supply));
}

std::string checkpoint_sentence(const LoadOptions& load) {
    const CheckpointOptions& checkpoint = load.checkpoint;
    const DataOptions& data = load.data;
    const auto interval = static_cast<double>(checkpoint.interval);
    std::uint64_t scattered = 0;
    for (const FileShape& file : data.listed) scattered += file.run != 0 ? file.bytes : 0;
    return fmt::format(
        "{}{} of {} in {}, {}; {}; pacing {}, then {}{}", counted(checkpoint.count, "checkpoint"),
        checkpoint.count > 1 ? fmt::format(", {} apart,", time_text(interval)) : "",
        format_bytes(data.listed_bytes()),
        counted(data.listed.size(), data.layout == DataLayout::new_files ? "new file" : "file"),
        2 * scattered > data.listed_bytes() ? "scattered" : "sequential",
        checkpoint.completion_target > 0 ? "spread over " + time_text(interval * checkpoint.completion_target)
                                         : "flat out",
        name_in(pacing_names, checkpoint.pacing),
        checkpoint.final_sync() == SyncCall::fsync ? "fsync" : "fdatasync",
        data.left_dirty > 0 ? fmt::format("; others had left {} of it dirty", format_bytes(data.left_dirty))
                            : "");
}

std::string writers_sentence(const LoadOptions& load) {
    constexpr std::array<std::string_view, writer_method_names.size()> deeds{"left dirty",
                                                                             "with fsync",
                                                                             "with fdatasync",
                                                                             "with sync_file_range",
                                                                             "paced like the checkpoint",
                                                                             "written directly",
                                                                             "read",
                                                                             "of log in bulk"};
    std::map<std::pair<WriterMethod, bool>, std::uint64_t> bytes;
    for (const WriterOptions& writer : load.writers)
        bytes[{writer.method, writer.blocking != Blocking::never}] += writer.size;
    std::vector<std::string> parts;
    for (const auto& [kind, sum] : bytes) {
        parts.push_back(fmt::format("{} {}{}", format_bytes(sum), name_in(deeds, kind.first),
                                    kind.second ? " while the clients wait" : ""));
    }
    return fmt::format("{}: {}", counted(load.writers.size(), "other writer"), fmt::join(parts, ", "));
}

std::string_view sentence_of(Gap gap) {
    switch (gap) {
        case Gap::no_stall:
            return "a stall: storage explains no incident of the trace, so the twin plays its slowest "
                   "seconds";
        case Gap::no_commits:
            return "the committers: the trace has none, so one client stands in for whoever would commit";
        case Gap::other_logs:
            return "commits to other files: the twin has one log";
        case Gap::arrivals:
            return "the load's own figures: without its output, the rate and the latency are those of its "
                   "calls";
        case Gap::no_checkpoint:
            return "a checkpoint: the server made none in the incident, so --pacing changes nothing";
        case Gap::partial_checkpoint:
            return "the whole checkpoint: the trace has only part of it";
        case Gap::write_phase:
            return "when the checkpoint's pages were written: that is a guess from the machine's dirty "
                   "memory, on which a paced twin depends";
        case Gap::head_start:
            return "the next checkpoint's first burst: the server starts each up to a second behind its "
                   "schedule, so a paced one's worst commit varies; --head-start 1s is the worst case";
        case Gap::small_work:
            return "many small writers, with over a tenth of the bytes";
        case Gap::dirty_limits:
            return "the kernel's dirty limits: the twin needs the same ones for its data to be written back "
                   "alike";
        case Gap::reads:
            return "the clients' own reads: the twin's only commit";
        case Gap::device:
            return "the disk's slowness: no load brings that about";
        case Gap::io_limit:
            return "the cgroup's limit: run the twin under the same";
        case Gap::lock:
            return "the waits for a lock in the kernel";
        case Gap::cpu:
            return "the waits for a CPU";
        case Gap::unexplained:
            return "the waits that the trace does not explain";
        case Gap::throttle:
            return "the server's throttling of its own clients";
        case Gap::lost_events:
            return "the events that the trace lost";
        case Gap::incomplete:
            return "the part of the trace that is missing: it is cut short or damaged";
        case Gap::disk_speed:
            return "the disk's speed: it never had a long queue";
    }
    return {};
}

CommitFigures figures_of_run(const LoadOptions& load, const Report& run) {
    CommitFigures figures{.shares = shares_of(worst_stall(run))};
    if (run.load) figures.worst_ms = run.load->latency.max, figures.p99_ms = run.load->latency.p99;
    // A transaction that never ended is in no histogram.
    if (run.driver && run.driver->backlog_ms > figures.worst_ms) figures.worst_ms = run.driver->backlog_ms;
    const WalSyncMethod method = load.wal.sync_method;
    const CallName sync = method == WalSyncMethod::fdatasync ? CallName::fdatasync
                          : method == WalSyncMethod::fsync   ? CallName::fsync
                                                             : CallName::write;
    if (const auto calls = std::ranges::find(run.calls, sync, &CallTotals::call); calls != run.calls.end())
        figures.sync_p99_ms = calls->latency.quantile_ms(0.99);
    return figures;
}

// Empty when the speeds are alike or unknown.
std::string disk_contrast(const Twin& twin, const Report& run) {
    if (run.disks.empty() || twin.traced.disk_bytes_per_s <= 0) return {};
    const DiskTotals& disk = *std::ranges::max_element(run.disks, {}, &DiskTotals::written_bytes);
    const double speed = speed_of(disk).value_or(0), traced = twin.traced.disk_bytes_per_s;
    if (speed == 0 || (speed < 1.5 * traced && traced < 1.5 * speed)) return {};
    return fmt::format(" This disk showed {}/s, and the traced one {}/s.",
                       format_bytes(static_cast<std::uint64_t>(speed)),
                       format_bytes(static_cast<std::uint64_t>(traced)));
}

std::string judge(const Twin& twin, const Report& run, Likeness& likeness) {
    const CommitFigures &original = likeness.original, &played = likeness.twin;
    if (run.driver && run.driver->interrupted)
        return "The twin was interrupted, so its figures say nothing yet.";
    if (!original.worst_ms || !played.worst_ms) return "There is no worst commit on both sides to compare.";
    const std::string contrast = fmt::format("the worst commit was {}, against the original's {}",
                                             format_ms(*played.worst_ms), format_ms(*original.worst_ms));
    if (!likeness.changed.empty()) {
        return fmt::format(
            "With {}, {}. That is a prediction only if the unchanged twin reproduces the original.",
            fmt::join(likeness.changed, " "), contrast);
    }
    if (twin.gaps.contains(Gap::no_stall))
        return fmt::format("The trace has no stall to reproduce; {}.", contrast);
    const Cause cause = largest_first(original.shares)[0];
    const bool has_cause = original.shares[cause] > 0;
    const bool is_as_long = is_alike(*original.worst_ms, *played.worst_ms);
    if (is_as_long && has_cause && !run.metadata.traced)
        return fmt::format(
            "The twin stalls about as long: {}. Without tracing, the causes cannot be compared.", contrast);
    // A short stall may be just too short to be an incident.
    const bool is_calm = std::ranges::max(played.shares) == 0;
    const bool is_same = is_calm ? 2 * *played.worst_ms >= *original.worst_ms
                                 : played.shares[cause] >= original.shares[cause] / 2;
    likeness.reproduced = is_as_long && is_same;
    if (*likeness.reproduced)
        return fmt::format("The twin reproduces the stall: {}.{}", contrast, disk_contrast(twin, run));
    return fmt::format(
        "The twin does not reproduce the stall: {}{}.{} Do not trust what it says of other settings.",
        contrast, is_as_long && !is_calm ? ", but it had another cause" : "", disk_contrast(twin, run));
}

}  // namespace

bool is_alike(double one_ms, double other_ms) {
    const auto [less, more] = std::minmax(one_ms, other_ms);
    return more <= std::max(2 * less, less + 50);
}

std::vector<PublicText> fitted_sentences(const LoadOptions& load) {
    std::vector<PublicText> sentences{clients_sentence(load)};
    if (!load.data.listed.empty()) sentences.emplace_back(checkpoint_sentence(load));
    if (!load.writers.empty()) sentences.emplace_back(writers_sentence(load));
    return sentences;
}

std::vector<PublicText> gap_sentences(const Twin& twin) {
    std::vector<PublicText> sentences;
    for (const Gap gap : twin.gaps) sentences.emplace_back(std::string(sentence_of(gap)));
    return sentences;
}

Likeness likeness_of(const Twin& twin, const Report& run, const std::vector<std::string>& changed) {
    Likeness likeness{twin.traced.figures,
                      figures_of_run(twin.load, run),
                      fitted_sentences(twin.load),
                      gap_sentences(twin),
                      {changed.begin(), changed.end()}};
    likeness.verdict = judge(twin, run, likeness);
    return likeness;
}

}  // namespace wbt::twin
