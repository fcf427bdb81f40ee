
#include <cmath>

#include "analysis/output/forecast.h"
#include "analysis/output/incident_json.h"
#include "analysis/output/json_rows.h"
#include "analysis/output/log_words.h"
#include "analysis/output/story.h"
#include "analysis/report/parts.h"
#include "analysis/servers/profile.h"
#include "analysis/trace/entities.h"

namespace wbt {
namespace {

constexpr std::size_t most_in_a_summary = 10;

double seconds(double value) {
    return rounded(value, 1e6);
}

Json figure(const std::optional<double>& value) {
    return value ? Json(rounded(*value)) : Json(nullptr);
}

Json latency_json(const Latency& latency) {
    Json object;
    for (const auto& [name, member] : latency_figures) object[name] = figure(latency.*member);
    return object;
}

Json histogram_json(const Histogram& histogram) {
    return list_of(histogram.buckets, [](const Histogram::Bucket& bucket) {
        return Json::array({rounded(Histogram::middle_ms(bucket.index), 1e6), bucket.count});
    });
}

template <class T>
Json by_cause_json(const PerCause<T>& values) {
    Json object = Json::object();
    for (const Cause cause : shown_causes)
        object[name_of(cause)] = std::is_integral_v<T> ? Json(values[cause]) : Json(rounded(values[cause]));
    return object;
}

Json pod_json(const Process& process) {
    if (process.pod.empty()) return nullptr;
    const std::size_t slash = process.pod.find('/');
    return {{"namespace", process.pod.substr(0, slash)},
            {"name", process.pod.substr(slash + 1)},
            {"container", or_null(process.container_name)}};
}

Json process_json(const ProcessRef& process) {
    static const Process nobody;
    const Process& known = process ? *process : nobody;
    const CgroupOwner owner = owner_of_cgroup(known.cgroup);
    return {{"pid", process ? Json(known.pid) : Json(nullptr)},
            {"comm", process ? Json(known.comm) : Json(nullptr)},
            {"role", or_null(known.role)},
            {"cgroup", or_null(known.cgroup)},
            {"unit", or_null(owner.unit)},
            {"container", or_null(owner.container)},
            {"pod", pod_json(known)}};
}

Json session_json(const TaskRef& task) {
    if (!task || task->session.empty()) return nullptr;
    const ServerSession& session = task->session;
    return {{"user", or_null(session.user)},
            {"database", or_null(session.database)},
            {"application", or_null(session.application)},
            {"query", or_null(session.query)},
            {"settings", session.settings}};
}

Json task_json(const ProcessRef& process, const TaskRef& task) {
    Json object = process_json(process);
    object.update({{"tid", task ? Json(task->tid) : Json(nullptr)},
                   {"thread", task ? Json(task->name) : Json(nullptr)},
                   {"session", session_json(task)}});
    return object;
}

Json frames_json(const StackRef& stack) {
    return stack ? Json(stack->frames) : Json(nullptr);
}

Json path_json(const Metadata& metadata, const std::string& path) {
    const auto file = Servers(metadata).file_at(path);
    return {{"path", or_null(path)},
            {"file_kind", or_null(file ? file->kind : "")},
            {"relation", or_null(file ? file->relation : "")}};
}

Json part_json(const Metadata& metadata, const Part& part) {
    const Origin& origin = *part.origin;
    Json object{{"cause", name_of(origin.cause)}, {"detail", or_null(name_of(origin.detail))}};
    object.update(task_json(origin.process, origin.task));
    object.update(path_json(metadata, origin.path));
    object.update({{"own", part.own}, {"inferred", part.inferred}, {"ms", rounded(part.ms)}});
    object["work"] = or_null(std::string(Servers(metadata).work_of(origin)));
    object["dirtied_by"] = origin.dirtier ? task_json(origin.dirtier, origin.dirtier_task) : Json(nullptr);
    if (origin.user_stack) object["user_stack"] = frames_json(origin.user_stack);
    return object;
}

Json blame_json(const Metadata& metadata, const std::vector<Part>& parts) {
    return list_of(parts, [&](const Part& part) { return part_json(metadata, part); });
}

Json waits_json(const std::vector<WaitShare>& waits) {
    return list_of(waits, [](const WaitShare& wait) {
        return Json{{"kind", name_of(wait.kind)}, {"ms", rounded(wait.ms)}};
    });
}

Json advice_json(const std::vector<Advice>& advice) {
    return list_of(advice, [](const Advice& each) {
        return Json{{"action", each.action},
                    {"evidence", each.evidence},
                    {"line", or_null(each.line)},
                    {"price", each.price},
                    {"harm_ms", each.harm_ms > 0 ? Json(rounded(each.harm_ms)) : Json(nullptr)},
                    {"rule", each.rule}};
    });
}

Json site_json(const Metadata& metadata, const SiteRef& site) {
    Json object = site ? task_json(site->process, site->task) : task_json(nullptr, nullptr);
    object.update({{"tid", site ? Json(site->tid) : Json(nullptr)},
                   {"call", or_null(site ? name_of(site->call) : "")}});
    object.update(path_json(metadata, site ? site->path : ""));
    return object;
}

Json stall_json(const Metadata& metadata, const Stall& stall) {
    Json object{{"start_s", seconds(stall.start_s)}, {"duration_ms", rounded(stall.duration_ms)}};
    object.update(site_json(metadata, stall.site));
    object.update({{"inferred", stall.inferred},
                   {"unfinished", stall.unfinished},
                   {"waits", waits_json(stall.waits)},
                   {"blame", list_of(stall.blame,
                                     [&](const Part& part) {
                                         Json with_bytes = part_json(metadata, part);
                                         with_bytes["bytes"] = part.bytes;
                                         return with_bytes;
                                     })},
                   {"stack", frames_json(stall.stack)},
                   {"advice", advice_json(stall.advice)}});
    return object;
}

Json interval_json(const Metadata& metadata, const Interval& interval) {
    const auto& load = interval.load;
    const auto if_traced = [&](Json value) { return metadata.traced ? std::move(value) : Json(nullptr); };
    Json object{{"start_s", seconds(interval.start_s)},
                {"end_s", seconds(interval.end_s)},
                {"tps", figure(interval.tps())},
                {"latency_ms", load ? latency_json(load->latency) : Json(nullptr)},
                {"oldest_waiting_ms", figure(load ? load->oldest_waiting_ms : std::nullopt)},
                {"syncs_per_s", if_traced(figure(interval.syncs_per_s()))},
                {"sync_ms", if_traced(latency_json(interval.sync_ms))},
                {"spike", interval.spike},
                {"culprit", interval.culprit ? part_json(metadata, *interval.culprit) : Json(nullptr)},
                {"culprit_share", interval.culprit ? Json(rounded(interval.culprit_share)) : Json(nullptr)},
                {"checkpoint_phase", or_null(name_of(interval.phase))},
                {"waited_ms", if_traced(rounded(interval.waited_ms))},
                {"longest_stall_ms", if_traced(rounded(interval.longest_stall_ms))},
                {"blame", blame_json(metadata, interval.blame)},
                {"disk_bytes", if_traced(by_cause_json(interval.disk_bytes))},
                {"flushes", if_traced(interval.flushes)},
                {"dirty_bytes", interval.dirty ? Json(interval.dirty->dirty) : Json(nullptr)}};
    if (interval.rested_s > 0) object["rested_s"] = seconds(interval.rested_s);
    if (load && !load->line.empty()) object["line"] = load->line;
    return object;
}

Json call_json(const CallTotals& call, const RangeSyncs& ranges) {
    Json object{{"call", name_of(call.call)},
                {"count", call.latency.count},
                {"failed", call.failed},
                {"total_ms", rounded(call.latency.sum_ms)},
                {"latency_ms", latency_json(latency_of(call.latency))},
                {"waits", waits_json(call.waits)}};
    if (call.call != CallName::sync_file_range) return object;
    Json by_flags = Json::object();
    for (const auto& [flags, calls] : ranges.calls_by_flags) by_flags[std::to_string(flags)] = calls;
    object["ranges"] = {{"calls_by_flags", by_flags},
                        {"median_bytes", ranges.median_bytes},
                        {"total_bytes", ranges.total_bytes}};
    return object;
}

Json other_jobs_json(const OtherJobs& others) {
    const auto call_of = [](const CallTotals& call) {
        return Json{{"call", name_of(call.call)},
                    {"total_ms", rounded(call.latency.sum_ms)},
                    {"waits", waits_json(call.waits)}};
    };
    return {{"waited_ms", rounded(others.waited_ms)},
            {"waited_by_cause", by_cause_json(others.waited_by_cause)},
            {"stalled_ms", rounded(others.stalled_ms)},
            {"stalled_by_cause", by_cause_json(others.stalled_by_cause)},
            {"waits", waits_json(others.waits)},
            {"calls", list_of(others.calls, call_of)}};
}

Json checkpoint_json(const Metadata& metadata, const Checkpoint& checkpoint) {
    const auto if_traced = [&](Json value) { return metadata.traced ? std::move(value) : Json(nullptr); };
    const auto if_known = [](bool known, double value) {
        return known ? Json(seconds(value)) : Json(nullptr);
    };
    return {{"start_s", seconds(checkpoint.start_s)},
            {"write_s", if_known(checkpoint.knows_write, checkpoint.write_s)},
            {"sync_s", if_known(checkpoint.knows_sync, checkpoint.sync_s)},
            {"total_s", if_known(checkpoint.finished, checkpoint.end_s - checkpoint.start_s)},
            {"bytes", or_null(checkpoint.bytes)},
            {"sync_start_s", if_known(checkpoint.knows_write, checkpoint.sync_start_s)},
            {"end_s", seconds(checkpoint.end_s)},
            {"finished", checkpoint.finished},
            {"approximate", checkpoint.approximate},
            {"reason", or_null(checkpoint.reason)},
            {"written_by", if_traced({{"sync_file_range", checkpoint.range_sync_bytes},
                                      {"fsync", checkpoint.fsync_bytes},
                                      {"kernel", checkpoint.kernel_bytes}})},
            {"commit_cost", if_traced(commit_cost_words(metadata))},
            {"commit_stall_ms", if_traced(rounded(checkpoint.commit_stall_ms))},
            {"worst_latency_ms",
             checkpoint.worst_latency_ms > 0 ? Json(rounded(checkpoint.worst_latency_ms)) : Json(nullptr)},
            {"worst_commit_ms", if_traced(rounded(checkpoint.worst_commit_ms))}};
}

Json checkpoints_json(const Report& report) {
    return list_of(report.checkpoints,
                   [&](const Checkpoint& each) { return checkpoint_json(report.metadata, each); });
}

Json load_json(const Report& report) {
    if (!report.load) return nullptr;
    const LoadTotals& load = *report.load;
    return {{"transactions", std::llround(std::min(load.transactions, 1e18))},
            {"tps", rounded(load.tps)},
            {"duration_s", seconds(load.duration_s)},
            {"latency_ms", latency_json(load.latency)},
            {"failed", load.failed},
            {"usual_tps", figure(report.usual_tps)},
            {"skipped", or_null(load.skipped)},
            {"late", or_null(load.late)},
            {"checkpoints", checkpoints_json(report)},
            {"histogram", histogram_json(load.histogram)}};
}

Json driver_json(const DriverOutcome& driver) {
    const Json adaptive{{"target_ms", or_null(driver.target_ms)},
                        {"held_latency", driver.held_latency},
                        {"on_time", driver.overdue_checkpoints == 0},
                        {"window_bytes", driver.window_bytes}};
    return {{"interrupted", driver.interrupted},
            {"backlog_ms", driver.backlog_ms},
            {"wal_bytes", driver.log_bytes},
            {"evicted_bytes", driver.evicted_bytes},
            {"overdue_checkpoints", driver.overdue_checkpoints},
            {"adaptive", driver.target_ms ? adaptive : Json()}};
}

Json episode_json(const Report& report, const Episode& episode) {
    return {{"start_s", seconds(report.intervals[episode.first].start_s)},
            {"end_s", seconds(report.intervals[episode.last].end_s)},
            {"worst_interval", episode.worst},
            {"worst_ms", rounded(episode.worst_ms)},
            {"load_s", figure(episode.load_s)}};
}

template <class Item>
std::vector<Item> first_of(const std::vector<Item>& items, std::size_t most) {
    return {items.begin(), items.begin() + std::min(items.size(), most)};
}

// `most` is of its culprits, and of those held up.
Json incident_json(const Report& report, const Incident& incident, std::size_t most) {
    const Metadata& metadata = report.metadata;
    const auto task = [&](const HeldUp& thread) {
        Json row = site_json(metadata, thread.site);
        row.update({{"ms", rounded(thread.ms)},
                    {"inferred", thread.behind != nullptr},
                    {"behind", thread.behind ? site_json(metadata, thread.behind) : Json(nullptr)},
                    {"lock", or_null(thread.lock)},
                    {"is_culprit", thread.is_culprit}});
        return row;
    };
    Json object{{"start_s", seconds(incident.start_s)},
                {"end_s", seconds(incident.end_s)},
                {"started_at", or_null(iso_words(report, incident.start_s))},
                {"in_words", incident_sentence(report, incident)},
                {"worst_ms", incident.worst_ms > 0 ? Json(rounded(incident.worst_ms)) : Json(nullptr)},
                {"lowest_tps", figure(report.lowest_tps(incident))},
                {"lost_ms", metadata.traced ? Json(rounded(incident.lost_ms())) : Json(nullptr)},
                {"is_over", incident.is_over},
                {"held_up_count", incident.held_up.size()},
                {"storage", or_null(incident.storage)},
                {"culprits", blame_json(metadata, first_of(incident.culprits, most))},
                {"held_up", list_of(first_of(incident.held_up, most), task)},
                {"advice", advice_json(incident.advice)},
                {"notices", notices_json(incident.notices)},
                {"throttle", incident.throttle ? Json{{"server", incident.throttle->server},
                                                      {"kind", or_null(incident.throttle->kind)},
                                                      {"ms", rounded(incident.throttle->ms)}}
                                               : Json(nullptr)}};
    object.update(forecast_json(report, incident));
    return object;
}

Json traffic_json(const DiskTotals& disk) {
    return {{"name", disk.name},
            {"reads", disk.reads},
            {"writes", disk.writes},
            {"discards", disk.discards},
            {"flushes", disk.flushes},
            {"fua_writes", disk.fua_writes},
            {"errors", disk.errors},
            {"read_bytes", disk.read_bytes},
            {"written_bytes", disk.written_bytes},
            {"write_errors", disk.write_errors},
            {"busy_s", rounded(disk.busy_s)},
            {"most_bytes_per_s", std::round(disk.most_bytes_per_s)},
            {"cap_bytes_per_s", figure(disk.cap_bytes_per_s)},
            {"cap_requests_per_s", figure(disk.cap_requests_per_s)}};
}

Json run_json(const Report& report) {
    const Metadata& metadata = report.metadata;
    return {{"kernel", or_null(metadata.kernel)},
            {"started_at", or_null(iso_words(report, report.start_s))},
            {"start_s", seconds(report.start_s)},
            {"duration_s", seconds(report.duration_s)},
            {"rested_s", seconds(report.rested_s)},
            {"lost_events", report.lost_events},
            {"complete", report.complete},
            {"traced", metadata.traced},
            {"calls_hooked", metadata.calls_hooked},
            {"command", or_null(metadata.command)},
            {"version", or_null(metadata.version)},
            {"hostname", or_null(metadata.hostname)},
            {"start_unix_s", metadata.start_unix > 0 ? Json(to_seconds(metadata.start_unix)) : Json(nullptr)},
            {"slower_than_ms", to_ms(metadata.slower_than)},
            {"events", report.events},
            {"losses", report.losses},
            {"skipped_hooks", report.skipped_hooks},
            {"file_systems", file_systems_json(metadata)},
            {"disks", list_of(metadata.disks, disk_json)},
            {"settings", settings_of(report)},
            {"limitations", metadata.limitations}};
}

// All but the long lists.
Json head_json(const Report& report, bool is_summary) {
    const Metadata& metadata = report.metadata;
    const std::size_t most = is_summary ? most_in_a_summary : SIZE_MAX;
    const std::vector<const Incident*> incidents = worst_incidents_in_order(report, most);
    const auto finding = [&](const Finding& each) {
        Json object{{"kind", name_of(each.kind)},
                    {"count", each.count},
                    {"first_s", seconds(each.first_s)},
                    {"meaning", each.meaning}};
        object.update(site_json(metadata, each.site));
        return object;
    };
    Json document{
        {"schema", json_schema},
        {"outcome", name_of(report.outcome)},
        {"verdict", report.verdict},
        {"summary", is_summary},
        {"incident_count", report.incident_count},
        {"incidents",
         list_of(incidents, [&](const Incident* each) { return incident_json(report, *each, most); })},
        {"blind_spots", list_of(report.blind_spots,
                                [](const BlindSpot& spot) {
                                    return Json{{"kind", name_of(spot.kind)}, {"meaning", spot.meaning}};
                                })},
        {"run", run_json(report)},
        {"warnings", report.warnings}};
    document["waited_ms"] = rounded(report.waited_ms);
    document["waited_by_cause"] = by_cause_json(report.waited_by_cause);
    document["stall_count"] = report.stall_count;
    document["stalled_ms"] = rounded(report.stalled_ms);
    document["stalled_by_cause"] = by_cause_json(report.stalled_by_cause);
    document["blame"] = blame_json(metadata, first_of(report.blame, most));
    document["waits"] = waits_json(report.waits);
    document["advice"] = advice_json(report.advice);
    document["findings"] = list_of(report.findings, finding);
    document["load"] = load_json(report);
    if (report.driver) document["load"].update(driver_json(*report.driver));
    if (report.likeness) document["like"] = likeness_json(*report.likeness);
    document["calls"] =
        list_of(report.calls, [&](const CallTotals& call) { return call_json(call, report.range_syncs); });
    document["syncs"] = {{"count", report.syncs.count},
                         {"latency_ms", latency_json(report.logs.sync_ms.value_or(latency_of(report.syncs)))},
                         {"histogram", histogram_json(report.syncs)}};
    document["disks"] = list_of(report.disks, traffic_json);
    document["journal_commits"] = report.journal_commits;
    document["flusher_bytes"] = report.flusher_bytes;
    Json& activity = document["activity"] = Json::object();
    for (const auto& [name, value] : report.activity) activity[name] = rounded(value);
    document["other_jobs"] = other_jobs_json(report.other_jobs);
    document["short_waits_prevail"] = report.short_waits_prevail;
    document["next_steps"] = list_of(report.next_steps, [](const NextStep& next) {
        return Json{{"step", next.step}, {"command", or_null(next.command)}};
    });
    if (!is_summary) return document;
    document["syncs"].erase("histogram");
    if (report.load) document["load"].erase("histogram"), document["load"].erase("checkpoints");
    return document;
}

}  // namespace

Json json_of_incident(const Report& report, const Incident& incident) {
    return incident_json(report, incident, SIZE_MAX);
}

Json disk_json(const Disk& disk) {
    return {{"name", disk.name},
            {"model", or_null(disk.model)},
            {"scheduler", or_null(disk.scheduler)},
            {"write_cache", disk.write_cache},
            {"fua", disk.fua},
            {"rotational", disk.rotational},
            {"backing_file", or_null(disk.backing_file)}};
}

Json file_systems_json(const Metadata& metadata) {
    return list_of(metadata.file_systems, [&](const FileSystem& system) {
        Json disks = Json::array();
        for (std::size_t disk = 0; disk < metadata.disks.size(); ++disk) {
            if ((system.disks >> disk & 1) != 0) disks.push_back(metadata.disks[disk].name);
        }
        return Json{{"path", system.path},     {"mount_point", system.mount_point},
                    {"type", system.type},     {"options", system.options},
                    {"source", system.source}, {"overlay_options", or_null(system.overlay_options)},
                    {"layers", system.layers}, {"disks", disks}};
    });
}

Result<void> write_json(const Report& report, const Output& write, Depth depth) {
    const Metadata& metadata = report.metadata;
    JsonRows rows(head_json(report, depth == Depth::summary), write);
    if (depth == Depth::summary) return rows.finish();
    rows.add("notices", notices_json(report.logs.notices), std::identity());
    rows.add("checkpoints", report.checkpoints,
             [&](const Checkpoint& each) { return checkpoint_json(metadata, each); });
    rows.add("episodes", report.episodes, [&](const Episode& each) { return episode_json(report, each); });
    rows.add("stall_groups", report.stall_groups, [](const StallGroup& group) {
        return Json{{"longest_stall", group.longest}, {"count", group.count}};
    });
    rows.add("stalls", report.stalls, [&](const Stall& stall) { return stall_json(metadata, stall); });
    rows.add("processes", report.processes, [&](const ProcessWaiting& waiting) {
        Json object = process_json(waiting.process);
        object.update(
            {{"waited_ms", rounded(waiting.waited_ms)}, {"blame", blame_json(metadata, waiting.blame)}});
        return object;
    });
    rows.add("intervals", report.intervals,
             [&](const Interval& each) { return interval_json(metadata, each); });
    return rows.finish();
}

}  // namespace wbt
