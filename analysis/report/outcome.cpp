// What could have hidden the answer (rule 10), and so the outcome.
#include <fmt/core.h>

#include "analysis/base/text.h"
#include "analysis/report/conclusions.h"

namespace wbt {
namespace {

constexpr std::ptrdiff_t most_of_a_kind = 8;
// A load takes a moment to close its connections and exit.
constexpr double load_exit_s = 1;

std::string meaning_of(const Unseen& unseen) {
    switch (unseen.kind) {
        case BlindKind::mount_beneath:
            return fmt::format(
                "Waits on {} are not seen: that mount lies beneath --path, and is newer than the trace or "
                "cannot be traced. Record again; if nothing that matters is there, give --path a directory "
                "that leaves it out.",
                unseen.subject);
        case BlindKind::no_requests:
            return fmt::format(
                "The device {} makes no block requests, so its work is not seen. Watch it with iostat, or "
                "with its own tools.",
                unseen.subject);
        case BlindKind::async_io:
            return fmt::format(
                "The I/O limit of the cgroup {} held back asynchronous requests, for a time that is not "
                "seen. "
                "Raise the limit, or see its io.pressure.",
                unseen.subject);
        case BlindKind::unseen_waiter:
            return fmt::format(
                "The disk {} completed nothing for a second or more, but no task was seen to wait for it. "
                "See "
                "the kernel's log, and leave wbtrace watch running to see the next such stop begin.",
                unseen.subject);
        case BlindKind::pid_namespace:
            return "wbtrace ran in a pid namespace, from which it cannot examine the processes outside. Run "
                   "it on the host, or in the host's pid namespace.";
        case BlindKind::server_log:
            return "A server's background writes waited on the disk for most of a second, and only its log "
                   "tells "
                   "whether it held its clients back meanwhile. Add that: wbtrace report TRACE --with LOG.";
        case BlindKind::open_wait:
            return "A server's sync of its log had not returned when the trace ended, and the clients that "
                   "wait for it "
                   "show only once it does. Record for longer.";
        case BlindKind::no_symbols:
            return "Kernel addresses were hidden, so where a task waited is unknown. Set "
                   "kernel.kptr_restrict=1, and record as root.";
        default:
            return "The recorder noted a limit that this version does not know. Read the trace with the "
                   "version that made it.";
    }
}

BlindSpot spot_of(const Lack& lack) {
    return {BlindKind::kernel_feature,
            fmt::format("On this kernel, {}. See wbtrace doctor.", std::string_view(lack.words)),
            lack.hides_waits};
}

bool is_idle(const DiskTotals& disk) {
    return disk.reads + disk.writes + disk.flushes + disk.discards == 0;
}

bool any_culprit(const Report& report, Detail detail) {
    return std::ranges::any_of(report.incidents, [&](const Incident& incident) {
        return !incident.culprits.empty() && incident.culprits[0].origin->detail == detail;
    });
}

bool storage_explains_an_incident(const Report& report) {
    return std::ranges::any_of(report.incidents,
                               [](const Incident& incident) { return incident.storage == true; });
}

// pgbench prints nothing while it waits for a connection.
void add_of_a_silent_load(Report& report) {
    const std::vector<Interval>& intervals = report.intervals;
    if (!report.load) {
        report.blind_spots.push_back(
            {BlindKind::silent_load,
             "The load printed no progress line, so it may have hung or never started. See its own "
             "messages, and run it for longer than its progress interval."});
        return;
    }
    if (intervals.empty()) return;
    const auto last = std::find_if(intervals.rbegin(), intervals.rend() - 1,
                                   [](const Interval& each) { return each.load.has_value(); });
    if (intervals.back().end_s - last->end_s <= 2 * last->length_s() + load_exit_s) return;
    report.blind_spots.push_back(
        {BlindKind::silent_load,
         fmt::format("The load printed no progress line after {0:.1f} s, so it may have hung. If it had "
                     "ended, report on the trace with --to {0:.1f}s.",
                     last->end_s)});
}

void add_of_the_recording(Report& report) {
    const Metadata& metadata = report.metadata;
    std::vector<BlindSpot>& spots = report.blind_spots;
    for (const Unseen& unseen : metadata.unseen) {
        const bool hides_only_harm = unseen.kind == BlindKind::unseen_waiter ||
                                     unseen.kind == BlindKind::server_log ||
                                     unseen.kind == BlindKind::open_wait;
        if (hides_only_harm && storage_explains_an_incident(report)) continue;
        if (std::ranges::count(spots, unseen.kind, &BlindSpot::kind) < most_of_a_kind)
            spots.push_back({unseen.kind, meaning_of(unseen)});
    }
    for (const Lack& lack : metadata.lacks) {
        if (lack.hides_waits) spots.push_back(spot_of(lack));
    }
    if (!report.complete) {
        spots.push_back(
            {BlindKind::incomplete,
             "The trace is cut short or damaged, so a part of the run is missing. Record again."});
    }
    if (report.lost_events > 0) {
        spots.push_back(
            {BlindKind::lost_events,
             fmt::format("{} were lost, and any wait among them. {}", counted(report.lost_events, "event"),
                         report.losses.size() == 1 && report.losses.contains("analysis_behind")
                             ? "A trace kept with -o has them all: run wbtrace report on it."
                             : "Record again, with -o on another disk and a CPU to spare.")});
    }
    if (!metadata.victims.empty()) {
        spots.push_back(
            {BlindKind::filter,
             "Only the waits that --pid, --comm or --cgroup select are counted. Leave those out to "
             "see everyone's."});
    }
    if (metadata.expects_load) add_of_a_silent_load(report);
    if (!metadata.finds_earlier_waits && metadata.lacks.empty() &&
        std::ranges::all_of(report.disks, is_idle)) {
        spots.push_back({BlindKind::before_trace,
                         "The disk completed nothing, and this trace lacks the waits that began before it. "
                         "Record again with this version."});
    }
    if (!metadata.times_async_io && report.saw_direct_io) {
        spots.push_back(
            {BlindKind::async_io,
             "There was direct I/O, and this trace does not time what was submitted with libaio or "
             "io_uring. Record again with this version, on a kernel that has every tracepoint that wbtrace "
             "doctor asks for."});
    }
}

void add_of_the_incidents(Report& report) {
    std::vector<BlindSpot>& spots = report.blind_spots;
    if (any_culprit(report, Detail::before_trace)) {
        spots.push_back({BlindKind::before_trace,
                         "The disk was busy with work from before the trace, whose owner is unknown. Leave "
                         "wbtrace watch running to see the next such stall begin."});
    }
    const auto is_open = [](const Incident& incident) { return !incident.storage; };
    if (spots.empty() && std::ranges::any_of(report.incidents, is_open)) {
        spots.push_back({BlindKind::unexplained,
                         "Clients waited on the file system during an incident, but the trace does not show "
                         "whether storage held them up. The stalls show where they waited."});
    }
    const bool saw_nothing = report.waited_ms <= 0 && std::ranges::all_of(report.disks, is_idle);
    if (spots.empty() && saw_nothing && !report.incidents.empty() &&
        !Servers(report.metadata).has_subject()) {
        spots.push_back(
            {BlindKind::no_activity,
             "Nothing at all used this file system. Check that --path is where the load's data is."});
    }
}

bool has_write_errors(const Report& report) {
    return std::ranges::any_of(report.disks, &DiskTotals::write_errors) ||
           std::ranges::any_of(report.findings, &Finding::is_write_error);
}

}  // namespace

void add_outcome(Report& report) {
    if (report.metadata.traced) {
        add_of_the_recording(report);
        add_of_the_incidents(report);
    } else {
        report.blind_spots.push_back(
            {BlindKind::no_trace,
             "There is no kernel trace, so no wait on storage is seen. Run the load under "
             "wbtrace record."});
    }
    const bool is_blind = !report.blind_spots.empty();
    for (const Lack& lack : report.metadata.lacks) {
        if (!lack.hides_waits) report.blind_spots.push_back(spot_of(lack));
    }
    for (Incident& incident : report.incidents) {
        if (is_blind && incident.storage == false) incident.storage.reset();
    }
    for (Interval& interval : report.intervals) interval.partly_seen |= is_blind;

    report.outcome = has_write_errors(report)               ? RunOutcome::failing
                     : storage_explains_an_incident(report) ? RunOutcome::stalled
                     : is_blind                             ? RunOutcome::unknown
                     : report.incidents.empty()             ? RunOutcome::healthy
                                                            : RunOutcome::elsewhere;
}

}  // namespace wbt
