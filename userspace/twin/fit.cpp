#include <cmath>

#include "analysis/report/load_spikes.h"
#include "analysis/report/parts.h"
#include "userspace/twin/fitting.h"

namespace wbt::twin {
namespace {

// How far before and after the incident its causes and its usual load are looked for.
constexpr Micros reach = 60 * second;

std::pair<double, double> focus_of(const Report& report, const Incident* incident) {
    constexpr double longest_s = 60, without_incident_s = 10;
    const Interval* worst = nullptr;
    const auto harm = [](const Interval& interval) {
        return std::max(interval.longest_stall_ms, interval.load ? worst_latency(*interval.load) : 0);
    };
    for (const Interval& interval : report.intervals) {
        if (incident != nullptr &&
            (interval.end_s <= incident->start_s || interval.start_s >= incident->end_s))
            continue;
        if (worst == nullptr || harm(interval) > harm(*worst)) worst = &interval;
    }
    const double middle_s = worst != nullptr ? worst->end_s : 0;
    if (incident == nullptr) return {middle_s - without_incident_s / 2, middle_s + without_incident_s / 2};
    const double from_s = std::max(incident->start_s, middle_s - longest_s / 2);
    return {from_s, std::min(incident->end_s, from_s + longest_s)};
}

void note_gaps(Fitting& fitting) {
    constexpr double least_share = 0.2;
    Twin& twin = fitting.twin;
    const Incident* incident = fitting.incident;
    if (fitting.report.lost_events > 0) twin.gaps.insert(Gap::lost_events);
    if (!fitting.report.complete) twin.gaps.insert(Gap::incomplete);
    if (incident == nullptr) return void(twin.gaps.insert(Gap::no_stall));
    if (incident->throttle) twin.gaps.insert(Gap::throttle);
    for (const auto& [cause, gap] : {std::pair{Cause::kernel_writeback, Gap::dirty_limits},
                                     {Cause::device, Gap::device},
                                     {Cause::io_limit, Gap::io_limit},
                                     {Cause::lock, Gap::lock},
                                     {Cause::cpu, Gap::cpu},
                                     {Cause::unexplained, Gap::unexplained}}) {
        if (twin.traced.figures.shares[cause] >= least_share) twin.gaps.insert(gap);
    }
    if (!incident->held_up.empty() && lists("read page_fault", name_of(incident->held_up[0].site->call)))
        twin.gaps.insert(Gap::reads);
}

void note_disk(Fitting& fitting) {
    const Report& report = fitting.report;
    Traced& traced = fitting.twin.traced;
    const auto& systems = report.metadata.file_systems;
    if (!systems.empty() && lists("ext4 xfs btrfs", systems[0].type)) traced.file_system = systems[0].type;
    if (report.disks.empty()) return;
    const DiskTotals& disk = fitting.incident != nullptr && fitting.incident->headroom
                                 ? report.disks[fitting.incident->headroom->disk]
                                 : *std::ranges::max_element(report.disks, {}, &DiskTotals::busy_s);
    if (const auto speed = speed_of(disk)) {
        traced.disk_bytes_per_s = static_cast<double>(round_bytes(*speed));
    } else {
        fitting.twin.gaps.insert(Gap::disk_speed);
    }
    traced.disk_requests_per_s = three_digits(disk.cap_requests_per_s.value_or(0));
}

}  // namespace

double three_digits(double value) {
    if (value <= 0) return 0;
    const double exponent = 2 - std::floor(std::log10(value));
    const double scale = std::pow(10, std::abs(exponent));
    return exponent >= 0 ? std::round(value * scale) / scale : std::round(value / scale) * scale;
}

Micros round_time(double micros) {
    return std::llround(three_digits(micros));
}

std::uint64_t round_bytes(double bytes) {
    const std::uint64_t unit = bytes >= 32 * mib ? mib : load::data_page_size;
    return std::max<std::uint64_t>(
               std::llround(std::min<double>(bytes, 1024 * gib) / static_cast<double>(unit)), 1) *
           unit;
}

std::optional<double> speed_of(const DiskTotals& disk) {
    if (disk.cap_bytes_per_s) return disk.cap_bytes_per_s;
    return disk.had_long_queue ? std::optional(disk.most_bytes_per_s) : std::nullopt;
}

const Incident* worst_stall(const Report& report) {
    const Incident* worst = nullptr;
    for (const Incident& incident : report.incidents) {
        if (incident.storage == true && (worst == nullptr || incident.worst_ms > worst->worst_ms))
            worst = &incident;
    }
    return worst;
}

PerCause<double> shares_of(const Incident* incident) {
    if (incident == nullptr || incident->culprits.empty()) return {};
    PerCause<double> shares = sum_by_cause(incident->culprits);
    for (double& share : shares) share = std::round(100 * share / total_ms(incident->culprits)) / 100;
    return shares;
}

Result<Twin> fit(const Analysis& analyse, const ReportOptions& options) {
    constexpr Micros longest_survey = 86400 * second;
    LogFinder finder;
    ReportOptions listening = options;
    listening.keep_stalls = false;
    finder.listen(listening);
    WBT_TRY(report, analyse(listening));
    if (report.intervals.empty() && (options.from || options.from_clock || options.to_clock))
        return fail("nothing lies between --from and --to");
    if (!report.metadata.traced || report.intervals.empty()) {
        return fail("a twin needs the kernel's events, and there are none to fit it to",
                    "a trace from record, watch, or run without --no-trace");
    }
    const Incident* incident = worst_stall(report);
    const auto [from_s, to_s] = focus_of(report, incident);
    double first_s = from_s, last_s = to_s;
    for (const Checkpoint& checkpoint : report.checkpoints) {
        if (checkpoint.end_s < from_s - 1 || checkpoint.start_s > to_s) continue;
        first_s = std::min(first_s, checkpoint.start_s), last_s = std::max(last_s, checkpoint.end_s);
    }
    const auto at = [&](double seconds) {
        return report.metadata.start + static_cast<Micros>(seconds * second);
    };
    const Span whole{at(report.intervals.front().start_s), at(report.intervals.back().end_s)};
    const Span surveyed = Span{at(first_s) - reach, at(last_s) + reach}.within(whole);
    if (surveyed.empty() || surveyed.length() > longest_survey)
        return fail("the checkpoint is too long to fit");

    Survey survey(finder.choose(incident), surveyed);
    survey.listen(listening);
    listening.keep_intervals = false;
    WBT_CHECK(analyse(listening));

    Fitting fitting{report, survey, incident, Span{at(from_s), at(to_s)}.within(whole)};
    fitting.twin.traced.figures.shares = shares_of(incident);
    note_disk(fitting);
    fit_jobs(fitting);
    const load::LoadOptions& load = fitting.twin.load;
    if (survey.log.pattern.empty() && load.data.listed.empty() && load.writers.empty())
        return fail("the trace shows neither commits nor writes to fit a twin to",
                    "record the load while it stalls");
    fit_committers(fitting);
    note_gaps(fitting);
    return fitting.twin;
}

}  // namespace wbt::twin
