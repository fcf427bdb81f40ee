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
                                        bool has_server_dates) {
    if (run.clock == LogClock::unix_epoch) return 0;
    if (!options.load_start.empty()) {
        WBT_TRY(start, parse_load_start(options, trace));
        return start;
    }
    if (trace == nullptr && !has_server_dates) return std::nullopt;
    return fail_usage(fmt::format("{} counts time from the load's start and does not say when that was, so "
                                  "it cannot be set against the {}",
                                  run.file, trace ? "trace" : "server's log"),
                      fmt::format("add --load-start '2025-03-04 10:15:42 UTC'{}; pgbench "
                                  "--progress-timestamp and fio --log_unix_epoch=1 make that needless",
                                  trace ? ", or --load-start +0s if it began with the trace" : ""));
}

Failure ask_for_zone(const std::string& log, const std::string& zone) {
    return fail_usage(zone.empty() ? log + " does not say which time zone it is in"
                                   : log + " is in " + zone + ", which names no one time zone",
                      "add --log-timezone with a name like America/Chicago, or an offset like +05:30");
}

Result<void> phases_to_unix(Logs& logs, const std::string& zone, Micros near) {
    if (logs.phase_clock == LogClock::unix_epoch || logs.phases.empty()) return {};
    if (zone.empty()) return ask_for_zone("the server's log", logs.phase_zone);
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
        if (phases[at].kind == PhaseKind::checkpoint_end && phases[at - 1].kind == PhaseKind::sync_end)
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

Result<Micros> unix_time_of(const LogStamp& stamp, const ServerLog& log, const std::string& zone,
                            Micros near) {
    if (stamp.offset && (stamp.is_epoch || zone.empty())) return stamp.local - *stamp.offset;
    if (zone.empty()) return ask_for_zone(log.file, stamp.zone);
    return local_to_unix(stamp.has_year ? stamp.local : in_year_near(stamp.local, near), zone);
}

// Rotated files can overlap, and a server can log to two places.
void sort_notices(std::vector<Notice>& notices) {
    const auto key = [](const Notice& one) { return std::tie(one.time, one.duration, one.server, one.kind); };
    std::ranges::sort(notices, {}, key);
    const auto is_repeat = [&](const Notice& one, const Notice& other) { return key(one) == key(other); };
    notices.erase(std::unique(notices.begin(), notices.end(), is_repeat), notices.end());
}

void add_server(const ServerLog& log, LogTimeline& timeline) {
    LogFigures& figures = timeline.servers[log.server];
    for (const auto& [name, value] : log.figures) figures[name] = value;
}

// Whether its lines are from about [start, end]. A log with nothing to place needs no zone for that.
Result<bool> is_from_then(const ServerLog& log, const std::string& zone, Micros start, Micros end) {
    constexpr Micros widest_zone = 14 * 3600 * second;
    if (!log.first || !log.last) return true;
    const bool is_vague = log.notices.empty() && zone.empty() && !log.first->offset;
    WBT_TRY(first, unix_time_of(*log.first, log, is_vague ? "UTC" : zone, start));
    WBT_TRY(last, unix_time_of(*log.last, log, is_vague ? "UTC" : zone, start));
    const Micros slack = is_vague ? widest_zone : nearby;
    return first < end + slack && last > start - slack;
}

// `start` and `end` are as for place_phases().
Result<void> place_notices(Logs& logs, const std::string& zone, Micros start, Micros end,
                           LogTimeline& timeline) {
    for (ServerLog& log : logs.server_logs) {
        WBT_TRY(is_near, is_from_then(log, zone, start, end));
        if (!is_near) {
            logs.warnings.push_back(fmt::format(
                "{} is not used: it runs from {} to {}, and the run began at {} UTC; if it is the right log, "
                "check --log-timezone and --load-start",
                log.file, format_date(log.first->local), format_date(log.last->local), format_date(start)));
            continue;
        }
        add_server(log, timeline);
        for (auto& [stamp, notice] : log.notices) {
            WBT_TRY(time, unix_time_of(stamp, log, zone, start));
            notice.time = time + timeline.metadata.start - timeline.metadata.start_unix;
            if (time >= start && time - notice.duration <= end) timeline.notices.push_back(std::move(notice));
        }
    }
    sort_notices(timeline.notices);
    return {};
}

// The best clock that all of the servers' logs can be put on. Fails when only some of them have a zone.
Result<LogClock> common_clock(const Logs& logs, const std::string& zone) {
    bool has_zoned = !logs.phases.empty() && logs.phase_clock == LogClock::unix_epoch;
    LogClock clock = logs.phases.empty() ? LogClock::unix_epoch : logs.phase_clock;
    std::string unzoned = "the server's log";
    for (const ServerLog& log : logs.server_logs) {
        for (const auto& [stamp, notice] : log.notices) {
            has_zoned |= stamp.offset.has_value();
            if (stamp.offset) continue;
            clock = std::max(clock, stamp.has_year ? LogClock::local : LogClock::local_without_year);
            unzoned = log.file;
        }
    }
    if (clock == LogClock::local && !zone.empty()) return LogClock::unix_epoch;
    if (clock == LogClock::local && has_zoned && logs.server_logs.size() > 1)
        return ask_for_zone(unzoned, "");
    return clock;
}

// With no load and no trace, the run starts with the first thing that a server tells of.
Result<void> place_lone_logs(Logs& logs, const std::string& zone, LogTimeline& timeline) {
    WBT_TRY(clock, common_clock(logs, zone));
    const bool is_unix = clock == LogClock::unix_epoch;
    if (is_unix) WBT_CHECK(phases_to_unix(logs, zone, 0));
    timeline.phases = std::move(logs.phases);
    timeline.has_server_log = !timeline.phases.empty();
    std::optional<Micros> start;
    if (timeline.has_server_log) start = timeline.phases.front().time;
    for (ServerLog& log : logs.server_logs) {
        add_server(log, timeline);
        for (auto& [stamp, notice] : log.notices) {
            WBT_TRY(time, is_unix ? unix_time_of(stamp, log, zone, 0) : stamp.local);
            notice.time = stamp.has_year || !start ? time : in_year_near(time, *start);
            // What only remarks on the time before it does not move the checkpoints' second 0.
            const bool is_remark = notice.sense == NoticeSense::other && timeline.has_server_log;
            start = std::min(start.value_or(notice.time), notice.time - (is_remark ? 0 : notice.duration));
            timeline.notices.push_back(std::move(notice));
        }
    }
    sort_notices(timeline.notices);
    timeline.metadata.start = start.value_or(0);
    if (is_unix) timeline.metadata.start_unix = timeline.metadata.start;
    timeline.has_local_dates = clock == LogClock::local;
    if (timeline.has_local_dates) {
        logs.warnings.emplace_back(
            "the log does not settle its time zone, so its dates are shown as it has them; --log-timezone "
            "makes them UTC");
    }
    return {};
}

Result<void> place_samples(const LogOptions& options, const Metadata* trace, bool has_server_dates,
                           LogTimeline& timeline) {
    LoadRun& run = *timeline.load;
    Metadata& metadata = timeline.metadata;
    WBT_TRY(origin, origin_of(run, options, trace, has_server_dates));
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
    if (!logs.sync_tables.empty()) {
        const std::string what =
            logs.sync_tables[0].file + " holds pg_test_fsync's table, which has no stalls to explain";
        if (logs.runs.empty() && logs.server_logs.empty())
            return fail(what, "give it to wbtrace compare, or measure the same with wbtrace syncbench");
        logs.warnings.push_back(what + "; wbtrace compare reads it");
    }
    if (!logs.own_metrics.empty() && logs.runs.empty() && logs.server_logs.empty() && logs.phases.empty())
        return fail("metric lines have no stalls to explain", "give them to wbtrace compare");
    WBT_TRY(run, choose_run(logs, options.run));
    LogTimeline timeline{.metadata = trace ? *trace : Metadata{.command = "report"}, .load = std::move(run)};
    const bool has_samples = timeline.load && !timeline.load->samples.empty();
    const bool has_dates =
        !logs.phases.empty() ||
        std::ranges::any_of(logs.server_logs, [](const ServerLog& log) { return !log.notices.empty(); });
    if (has_samples) WBT_CHECK(place_samples(options, trace, has_dates, timeline));

    if (trace || (has_samples && timeline.metadata.start_unix != 0)) {
        const Metadata& metadata = timeline.metadata;
        const auto wall = [&](Micros time) { return time - metadata.start + metadata.start_unix; };
        // A trace's end is known only once it has been read.
        constexpr Micros longest_trace = 366 * 86400 * second;
        const Micros start =
            trace ? metadata.start
                  : timeline.load->samples.front().time - timeline.load->samples.front().duration;
        const Micros end = has_samples && !trace ? timeline.load->samples.back().time : start + longest_trace;
        if (!logs.phases.empty()) WBT_CHECK(place_phases(logs, options, wall(start), wall(end), timeline));
        WBT_CHECK(place_notices(logs, options.log_timezone, wall(start), wall(end), timeline));
    } else {
        WBT_CHECK(place_lone_logs(logs, options.log_timezone, timeline));
    }
    timeline.warnings = std::move(logs.warnings);
    return timeline;
}

}  // namespace wbt
