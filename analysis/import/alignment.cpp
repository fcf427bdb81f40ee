#include "analysis/import/alignment.h"

#include <fmt/core.h>

#include <algorithm>

#include "analysis/base/dates.h"
#include "analysis/base/scanner.h"
#include "analysis/base/text.h"

namespace wbt {
namespace {

// A wrong time zone is off by at least this much.
constexpr Micros nearby = 1800 * second;

std::string list_runs(const std::vector<LoadRun>& runs) {
    constexpr std::size_t most_listed = 8;
    std::string list;
    for (std::size_t at = 0; at < std::min(runs.size(), most_listed); ++at) {
        const LoadRun& run = runs[at];
        list +=
            fmt::format("{}{} is the {} in {}", at == 0 ? "" : "; ", at + 1, label_of(run.kind), run.file);
        if (run.samples.empty()) continue;
        const Micros first = run.samples.front().time;
        list += run.clock == LogClock::relative ? fmt::format(" from {:.0f} s", to_seconds(first))
                                                : fmt::format(" from {} UTC", format_date(first));
    }
    return list;
}

Result<std::optional<LoadRun>> choose_run(Logs& logs, std::size_t number) {
    std::vector<LoadRun>& runs = logs.runs;
    if (number > runs.size()) {
        return fail_usage(fmt::format("there is no run {}: the files hold {}", number, runs.size()),
                          list_runs(runs));
    }
    if (number > 0) return std::move(runs[number - 1]);
    if (runs.empty()) return std::nullopt;
    const auto best = std::ranges::min_element(runs, {}, &LoadRun::kind);
    if (std::ranges::count(runs, best->kind, &LoadRun::kind) > 1) {
        return fail_usage(fmt::format("the files hold {} runs: {}", runs.size(), list_runs(runs)),
                          "choose one with --run N, or set two against each other with wbtrace compare");
    }
    if (runs.size() > 1) {
        logs.warnings.push_back(
            fmt::format("the load is run {}, the most detailed; --run N chooses another: {}",
                        best - runs.begin() + 1, list_runs(runs)));
    }
    return std::move(*best);
}

Result<Micros> parse_load_start(const LogOptions& options, const Metadata* trace) {
    const std::string_view text = trim(options.load_start);
    if (text.starts_with('+') || text.starts_with('-')) {
        if (trace == nullptr) {
            return fail_usage(
                "--load-start " + options.load_start + " counts from a trace's start, and there is no trace",
                "give a date, like --load-start '2025-03-04 10:15:42 UTC'");
        }
        WBT_TRY(offset, parse_duration(text.substr(1)));
        return trace->start_unix + (text.starts_with('-') ? -offset : offset);
    }
    const auto stamp =
        find_stamp(std::ranges::all_of(text, is_digit) ? std::string(text) + ".0" : std::string(text));
    if (!stamp || !stamp->has_year) {
        return fail_usage("--load-start '" + options.load_start + "' is not a time",
                          "write it like '2025-03-04 10:15:42 UTC', as Unix seconds, or like +2.5s after the "
                          "trace's start");
    }
    if (stamp->offset) return stamp->local - *stamp->offset;
    if (!options.log_timezone.empty()) return local_to_unix(stamp->local, options.log_timezone);
    return fail_usage("--load-start '" + options.load_start + "' does not settle the time zone",
                      "end it with UTC or an offset like +02:00, or add --log-timezone");
}

// The wall-clock time of the load's time 0, or nothing when the load stands alone and needs none.
Result<std::optional<Micros>> origin_of(const LoadRun& run, const LogOptions& options, const Metadata* trace,
                                        bool has_phases) {
    if (run.clock == LogClock::unix_epoch) return 0;
    if (!options.load_start.empty()) {
        WBT_TRY(start, parse_load_start(options, trace));
        return start;
    }
    if (trace == nullptr && !has_phases) return std::nullopt;
    return fail_usage(fmt::format("{} counts time from the load's start and does not say when that was, so "
                                  "it cannot be set against the {}",
                                  run.file, trace ? "trace" : "server's log"),
                      fmt::format("add --load-start '2025-03-04 10:15:42 UTC'{}; pgbench "
                                  "--progress-timestamp and fio --log_unix_epoch=1 make that needless",
                                  trace ? ", or --load-start +0s if it began with the trace" : ""));
}

Result<void> phases_to_unix(Logs& logs, const std::string& zone, Micros near) {
    if (logs.phase_clock == LogClock::unix_epoch || logs.phases.empty()) return {};
    if (zone.empty()) {
        return fail_usage(logs.phase_zone.empty() ? "the server's log does not say which time zone it is in"
                                                  : "the server's log is in " + logs.phase_zone +
                                                        ", which names no one time zone",
                          "add --log-timezone with a name like America/Chicago, or an offset like +05:30");
    }
    // One offset serves a whole checkpoint, so that a change to or from summer time cannot tear it.
    Micros shift = 0;
    for (Phase& phase : logs.phases) {
        if (phase.kind == PhaseKind::checkpoint_start) {
            const bool lacks_year = logs.phase_clock == LogClock::local_without_year;
            WBT_TRY(time, local_to_unix(lacks_year ? in_year_near(phase.time, near) : phase.time, zone));
            shift = time - phase.time;
        }
        phase.time += shift;
    }
    std::ranges::stable_sort(logs.phases, {}, &Phase::time);
    return {};
}

// Keeps whole checkpoints: those that touch [start, end].
std::vector<Phase> checkpoints_within(const std::vector<Phase>& phases, Micros start, Micros end) {
    std::vector<Phase> kept;
    for (const Phase& phase : phases) {
        if (phase.kind == PhaseKind::checkpoint_start && phase.time > end) break;
        kept.push_back(phase);
        if (phase.kind == PhaseKind::checkpoint_end && phase.time < start) kept.clear();
    }
    return kept;
}

// The log does not say whether that time came before the write phase or after the sync phase.
void warn_of_time_outside_phases(const std::vector<Phase>& phases, std::vector<std::string>& warnings) {
    Micros longest = 0;
    for (std::size_t at = 1; at < phases.size(); ++at) {
        if (phases[at].kind == PhaseKind::checkpoint_end)
            longest = std::max(longest, phases[at].time - phases[at - 1].time);
    }
    if (longest < second) return;
    warnings.push_back(
        fmt::format("a checkpoint spent {} preparing or cleaning up, outside its write and sync phases; they "
                    "may have begun that much later than shown",
                    format_ms(to_ms(longest))));
}

// `start` and `end` are on the wall clock, and bound what the report is about.
Result<void> place_phases(Logs& logs, const LogOptions& options, Micros start, Micros end,
                          LogTimeline& timeline) {
    WBT_CHECK(phases_to_unix(logs, options.log_timezone, start));
    const Micros first = logs.phases.front().time;
    const Micros last = logs.phases.back().time;
    timeline.has_server_log = first < end + nearby && last > start - nearby;
    if (!timeline.has_server_log) {
        logs.warnings.push_back(
            fmt::format("the server's log is not used: its checkpoints run from {} to {} UTC, and the run "
                        "began at {} UTC; if it is the right log, check --log-timezone and --load-start",
                        format_date(first), format_date(last), format_date(start)));
        return {};
    }
    timeline.phases = checkpoints_within(logs.phases, start, end);
    warn_of_time_outside_phases(timeline.phases, logs.warnings);
    for (Phase& phase : timeline.phases) phase.time += timeline.metadata.start - timeline.metadata.start_unix;
    return {};
}

Result<void> place_lone_phases(Logs& logs, const LogOptions& options, LogTimeline& timeline) {
    if (logs.phase_clock == LogClock::local && !options.log_timezone.empty()) {
        WBT_CHECK(phases_to_unix(logs, options.log_timezone, 0));
        logs.phase_clock = LogClock::unix_epoch;
    }
    timeline.metadata.start = logs.phases.front().time;
    if (logs.phase_clock == LogClock::unix_epoch) timeline.metadata.start_unix = timeline.metadata.start;
    timeline.phases = std::move(logs.phases);
    timeline.has_server_log = true;
    return {};
}

Result<void> place_samples(const LogOptions& options, const Metadata* trace, bool has_phases,
                           LogTimeline& timeline) {
    LoadRun& run = *timeline.load;
    Metadata& metadata = timeline.metadata;
    WBT_TRY(origin, origin_of(run, options, trace, has_phases));
    if (!origin) return {};
    if (trace == nullptr) {
        // Whole seconds before the first sample's end, so that the intervals end on round numbers.
        const LoadSample& first = run.samples.front();
        const Micros lead = std::max<Micros>((first.duration + second * 9 / 10) / second, 1) * second;
        metadata.start = metadata.start_unix = run.clock == LogClock::relative ? *origin : first.time - lead;
    }
    for (LoadSample& sample : run.samples) sample.time += *origin + metadata.start - metadata.start_unix;
    return {};
}

}  // namespace

Result<LogTimeline> place_logs(Logs logs, const LogOptions& options, const Metadata* trace) {
    if (!options.log_timezone.empty()) WBT_CHECK(local_to_unix(0, options.log_timezone));
    WBT_TRY(run, choose_run(logs, options.run));
    LogTimeline timeline{.metadata = trace ? *trace : Metadata{.command = "report"}, .load = std::move(run)};
    const bool has_samples = timeline.load && !timeline.load->samples.empty();
    if (has_samples) WBT_CHECK(place_samples(options, trace, !logs.phases.empty(), timeline));

    if (!logs.phases.empty() && (trace || has_samples)) {
        const Metadata& metadata = timeline.metadata;
        const auto wall = [&](Micros time) { return time - metadata.start + metadata.start_unix; };
        // A trace's end is known only once it has been read.
        constexpr Micros longest_trace = 366 * 86400 * second;
        const Micros start =
            trace ? metadata.start
                  : timeline.load->samples.front().time - timeline.load->samples.front().duration;
        const Micros end = has_samples && !trace ? timeline.load->samples.back().time : start + longest_trace;
        WBT_CHECK(place_phases(logs, options, wall(start), wall(end), timeline));
    } else if (!logs.phases.empty()) {
        WBT_CHECK(place_lone_phases(logs, options, timeline));
    }
    timeline.warnings = std::move(logs.warnings);
    return timeline;
}

}  // namespace wbt
