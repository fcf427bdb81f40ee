#include "analysis/report/conclusions.h"

#include <fmt/core.h>

#include "analysis/base/text.h"
#include "analysis/report/load_spikes.h"
#include "analysis/report/notices.h"
#include "analysis/report/parts.h"
#include "analysis/report/strain.h"
#include "analysis/report/words.h"

namespace wbt {
namespace {

void add_warnings(Report& report) {
    if (report.lost_events > 0) {
        report.warnings.push_back(fmt::format(
            "{} events were lost; the waits that they touch are unexplained", report.lost_events));
    }
    if (report.rested_s > 0) report.warnings.emplace_back(rest_warning(report));
    std::uint64_t other_errors = 0;
    for (const DiskTotals& disk : report.disks) other_errors += disk.errors - disk.write_errors;
    if (other_errors > 0) {
        report.warnings.push_back(fmt::format("{} failed; check the disk and the kernel log",
                                              counted(other_errors, "read or discard request")));
    }
    if (const std::string overload = overload_words(report); report.metadata.traced && !overload.empty())
        report.warnings.emplace_back(overload);
    double by_recorder = 0;
    for (const Part& part : report.blame) {
        const ProcessRef& process = part.origin->process;
        if (process && process->pid == report.metadata.recorder_pid && !part.own) by_recorder += part.ms;
    }
    if (report.metadata.command != "syncbench" && by_recorder >= std::max(1.0, report.waited_ms / 100)) {
        report.warnings.push_back(
            fmt::format("wbtrace's own writes caused {} of the waiting; keep its output on another disk",
                        format_ms(by_recorder)));
    }
}

// Their waiting is their clients' again.
void leave_out_helpers(Report& report) {
    const Servers servers(report.metadata);
    const auto is_helper = [&](const HeldUp& thread) {
        return servers.role_of(Doer::of(*thread.site)).is_helper;
    };
    for (Incident& incident : report.incidents) {
        if (!std::ranges::all_of(incident.held_up, is_helper)) std::erase_if(incident.held_up, is_helper);
    }
}

void mark_culprits_among_held_up(Incident& incident) {
    std::map<std::uint32_t, double> by_thread;
    for (const Part& part : incident.culprits) {
        if (part.origin->task && !part.is_by_itself()) by_thread[part.origin->task->tid] += part.ms;
    }
    const auto did_much = [&, least_ms = total_ms(incident.culprits) / 10](const HeldUp& thread) {
        const auto blamed = by_thread.find(thread.site->tid);
        return blamed != by_thread.end() && blamed->second >= least_ms;
    };
    const auto work_of = [](const HeldUp& thread) {
        const Site& site = *thread.site;
        return std::pair(job_hash(*site.process, site.task),
                         site.task ? std::string_view(site.task->session.application) : "");
    };
    const auto client = std::ranges::find_if_not(incident.held_up, did_much);
    if (client == incident.held_up.end()) return;
    for (HeldUp& thread : incident.held_up)
        thread.is_culprit = did_much(thread) && work_of(thread) != work_of(*client);
}

void add_stall_groups(Report& report) {
    std::map<std::tuple<std::string_view, CallName, Cause, Detail, bool>, std::size_t> groups;
    for (std::size_t index = 0; index < report.stalls.size(); ++index) {
        const Stall& stall = report.stalls[index];
        const Part top = stall.blame.empty() ? Part{share(Origin{})} : stall.blame[0];
        const auto [group, is_new] =
            groups.try_emplace({stall.site->process->comm, stall.site->call, top.origin->cause,
                                top.origin->detail, top.is_by_itself()},
                               groups.size());
        if (is_new) report.stall_groups.push_back({index});
        ++report.stall_groups[group->second].count;
    }
}

void add_latencies_of_checkpoints(Report& report) {
    for (Checkpoint& checkpoint : report.checkpoints) {
        for (const Interval& interval : report.intervals_in(checkpoint.start_s, checkpoint.end_s)) {
            if (!interval.load) continue;
            checkpoint.worst_latency_ms =
                std::max(checkpoint.worst_latency_ms, worst_latency(*interval.load));
        }
    }
}

// `tool` made the load, and is empty without one.
void add_next_steps(Report& report, std::string_view tool) {
    const bool has_spikes = !report.episodes.empty();
    if (report.metadata.traced || report.metadata.command != "report" ||
        (!has_spikes && !report.intervals.empty()))
        return;
    if (tool.empty() && !report.metadata.checkpoints_known && !report.logs.figures.empty()) {
        report.next_steps.push_back(
            {"To see who causes the next stall, leave this running on the server's machine:",
             "sudo wbtrace watch --path DATADIR"});
        return;
    }
    const auto profiles = all_profiles();
    const auto loaded = std::ranges::find_if(profiles, [&](const Profile* one) {
        return one->load_tool == tool || (tool.empty() && !one->load_tool.empty());
    });
    const Profile* server = loaded == profiles.end() ? nullptr : *loaded;
    if (has_spikes && server && !report.metadata.checkpoints_known) {
        report.next_steps.push_back(
            {"To see which checkpoint phase each spike fell in, add the server's log with another --with."});
    }
    report.next_steps.push_back(
        {fmt::format("To {}, record the load on the database's machine:",
                     has_spikes ? "see who causes the spikes" : "find spikes and who causes them"),
         fmt::format("sudo wbtrace record {} -- {} ...", server ? server->record_option : "--path DIR",
                     with_progress_option(server ? server->load_tool : tool))});
}

void add_step_for_undescribed_server(Report& report) {
    const Servers servers(report.metadata);
    for (const Incident& incident : report.incidents) {
        const Role role =
            incident.culprits.empty() ? Role() : servers.role_of(Doer::of(*incident.culprits[0].origin));
        if (role.job != Job::unknown) continue;
        return report.next_steps.push_back(
            {fmt::format("The trace lacks {}'s roles and settings, and so any advice on them. Record again:",
                         role.profile->title),
             fmt::format("sudo wbtrace record {}", role.profile->record_option)});
    }
}

// A window's row counted as one transaction only so that a missing row would be a spike.
void forget_throughput(Report& report) {
    report.load.reset();
    for (Interval& interval : report.intervals) {
        if (interval.load && interval.load->transactions > 0) interval.load->duration = 0;
    }
}

}  // namespace

void conclude(Report& report, const LoadAccount& account) {
    if (account.source) report.load_source = std::string(label_of(*account.source));
    if (account.totals) report.load = account.totals;
    if (account.totals && report.intervals.empty()) report.duration_s = account.totals->duration_s;
    report.driver = account.driver;
    for (const Interval& interval : report.intervals) report.peaks.add(interval, interval.length_s());
    add_warnings(report);
    report.warnings.insert(report.warnings.end(), account.warnings.begin(), account.warnings.end());
    leave_out_helpers(report);
    for (Incident& incident : report.incidents) mark_culprits_among_held_up(incident);
    add_outcome(report);
    add_verdict(report);
    add_advice(report);
    add_advice_on_notices(report);
    add_estimates(report);
    if (account.source == LoadKind::fio_windows) forget_throughput(report);
    add_episodes(report);
    add_latencies_of_checkpoints(report);
    add_stall_groups(report);
    add_step_for_undescribed_server(report);
    add_next_steps(report, account.source ? tool_of(*account.source) : "");
}

}  // namespace wbt
