#include "analysis/report/words.h"

#include <fmt/core.h>

#include <cmath>
#include <utility>

#include "analysis/servers/profile.h"

namespace wbt {

std::string process_words(const Process& process) {
    return task_words(process, nullptr);
}

std::string task_words(const Process& process, const TaskRef& task) {
    const bool is_named = task && !task->name.empty() && task->name != process.comm;
    return fmt::format("{}[{}]{}{}", process.role_or_comm(), process.pid,
                       is_named ? " thread " + task->name : "",
                       process.pod.empty() ? "" : " in pod " + process.pod);
}

std::string worker_words(const Origin& origin, std::string_view work) {
    const bool is_told = work.empty() || origin.process->role.starts_with(work);
    return (is_told ? "" : fmt::format("the {} of ", work)) + task_words(*origin.process, origin.task);
}

std::string statement_words(const TaskRef& task, std::size_t most) {
    if (!task) return {};
    const std::string& query = task->session.query;
    if (query.size() <= most) return query;
    const std::size_t blank = query.rfind(' ', most);
    return query.substr(0, blank == std::string::npos || blank < most / 2 ? most : blank) + " ...";
}

std::string session_words(const TaskRef& task) {
    constexpr std::size_t longest_statement = 160;
    if (!task) return {};
    const ServerSession& session = task->session;
    std::string words;
    for (const auto& [label, name] : {std::pair{"user", &session.user},
                                      {"database", &session.database},
                                      {"application", &session.application}}) {
        if (!name->empty()) words += fmt::format("{}{} {}", words.empty() ? "" : ", ", label, *name);
    }
    return words + (words.empty() || session.query.empty() ? "" : ": ") +
           statement_words(task, longest_statement);
}

std::string cause_words(const Origin& origin) {
    const std::string label(label_of(origin.cause));
    return origin.detail == Detail::none ? label : fmt::format("{} ({})", label, name_of(origin.detail));
}

std::string throttle_words(const Throttle& throttle) {
    const Profile* profile = profile_named(throttle.server);
    const std::string what = throttle.words.empty()
                                 ? fmt::format("{} held its clients back until its own writes were done",
                                               profile ? profile->title : "The server")
                                 : std::string(throttle.words);
    return fmt::format("{}, for {} in all", what, format_ms(throttle.ms));
}

std::string call_words(const Metadata& metadata, const Site& site) {
    return site.path.empty()
               ? name_of(site.call)
               : fmt::format("{}({})", name_of(site.call), Servers(metadata).file_label(site.path));
}

std::string_view commit_cost_words(const Metadata& metadata) {
    const bool all_counted =
        std::ranges::any_of(metadata.servers, [](const auto& one) { return one.second.counts_log_waits; });
    return all_counted ? "commit waits" : "log flush time";
}

std::string checkpoint_words(const Metadata& metadata, const Checkpoint& checkpoint) {
    std::string words = checkpoint.reason.empty() ? "" : fmt::format("({}) ", checkpoint.reason);
    std::string_view comma;
    const auto add = [&](const std::string& fact) { words.append(std::exchange(comma, ", ")).append(fact); };
    const bool has_gaps = !checkpoint.knows_sync || (!metadata.traced && checkpoint.outside_phases_s() >= 1);
    if (checkpoint.finished && has_gaps)
        add("total " + format_ms((checkpoint.end_s - checkpoint.start_s) * 1000));
    if (checkpoint.knows_write) add("write " + format_ms(checkpoint.write_s * 1000));
    if (checkpoint.shows_sync()) add("sync " + format_ms(checkpoint.sync_s * 1000));
    if (checkpoint.bytes) add(format_bytes(*checkpoint.bytes));
    if (!checkpoint.finished) add("unfinished");
    if (checkpoint.finished && !checkpoint.knows_sync) add("the rest of its line is cut off");
    if (!metadata.traced) return words;
    std::string_view joint = "; sent out by ";
    for (const auto& [sender, bytes] : {std::pair{"sync_file_range", checkpoint.range_sync_bytes},
                                        {"the final sync", checkpoint.fsync_bytes},
                                        {"the kernel", checkpoint.kernel_bytes}}) {
        if (bytes > 0)
            words += fmt::format("{}{} {}", std::exchange(joint, ", "), sender, format_bytes(bytes));
    }
    if (checkpoint.worst_commit_ms == 0) return words;
    const std::string why = latency_gap_words(checkpoint.worst_commit_ms, checkpoint.worst_latency_ms);
    return words + fmt::format("; it added {} of {}, and the longest flush of the log took {}{}",
                               format_ms(checkpoint.commit_stall_ms), commit_cost_words(metadata),
                               format_ms(checkpoint.worst_commit_ms), why.empty() ? "" : ". " + why);
}

std::string latency_gap_words(double call_ms, double latency_ms) {
    if (latency_ms < 1.5 * call_ms + 20) return {};
    return fmt::format(
        "A transaction took {}, as it can wait for several calls, for locks, and for its turn behind others.",
        format_ms(latency_ms));
}

std::string rest_warning(const Report& report) {
    return fmt::format(
        "the recorder rested for {} of the time, while it saw no trouble; the totals lack the short waits of "
        "that time, which watch --exact counts",
        percent_words(report.rested_s, report.duration_s));
}

std::string percent_words(double part, double whole) {
    const double percent = whole > 0 ? 100 * part / whole : 0;
    return percent > 0 && percent < 0.5 ? "<1%" : fmt::format("{:.0f}%", percent);
}

std::string count_words(double count) {
    if (count < 100 && count != std::round(count)) return fmt::format("{:.1f}", count);
    std::string digits = fmt::format("{:.0f}", count);
    for (std::size_t end = digits.size(); end > 3; end -= 3) digits.insert(end - 3, 1, ',');
    return digits;
}

}  // namespace wbt
