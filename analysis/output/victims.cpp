#include "analysis/output/victims.h"

#include <fmt/core.h>

#include <map>

namespace wbt {
namespace {

constexpr std::size_t most_groups = 4;

struct Group {
    const HeldUp* longest = nullptr;
    std::size_t count = 0;
    double ms = 0;
    std::string_view database;  // where all have the same
    bool is_one_process = true;
};

// Longest first.
template <class KeyOf>
std::vector<Group> groups_of(const Incident& incident, KeyOf key_of) {
    std::vector<Group> groups;
    std::map<std::invoke_result_t<KeyOf, const HeldUp&>, std::size_t> places;
    for (const HeldUp* client : incident.clients()) {
        const HeldUp& thread = *client;
        const auto [place, is_new] = places.try_emplace(key_of(thread), groups.size());
        const TaskRef& task = thread.site->task;
        const std::string_view database = task ? std::string_view(task->session.database) : "";
        if (is_new) groups.push_back({.longest = &thread, .database = database});
        Group& group = groups[place->second];
        ++group.count;
        group.ms += thread.ms;
        if (database != group.database) group.database = {};
        group.is_one_process &= thread.site->process->pid == group.longest->site->process->pid;
    }
    return groups;
}

std::uint64_t job_of(const HeldUp& thread) {
    return job_hash(*thread.site->process, thread.site->task);
}

std::string crowd_words(const Group& group) {
    const Site& one = *group.longest->site;
    if (group.count == 1) return task_words(*one.process, one.task);
    if (!group.database.empty())
        return fmt::format("{} sessions on database {}", group.count, group.database);
    if (!one.process->role.empty() && !group.is_one_process) return counted(group.count, one.process->role);
    const bool is_named = one.task && !one.task->name.empty() && one.task->name != one.process->comm;
    return fmt::format("{} {} {}", group.count, one.process->role_or_comm(),
                       is_named               ? "threads like " + one.task->name
                       : group.is_one_process ? "threads"
                                              : "processes");
}

std::string with_session(const std::string& words, std::string_view lead, const TaskRef& task) {
    const std::string session = session_words(task);
    return session.empty() ? words : fmt::format("{}{}{}", words, lead, session);
}

}  // namespace

std::string held_up_words(const Incident& incident) {
    const std::vector<Group> groups = groups_of(incident, job_of);
    std::string words;
    for (std::size_t at = 0; at < std::min(groups.size(), most_groups); ++at)
        words += (at == 0 ? "" : ", ") + crowd_words(groups[at]);
    return groups.size() > most_groups ? words + ", and others" : words;
}

std::vector<std::string> queue_lines(const Metadata& metadata, const Incident& incident) {
    std::vector<Group> groups = groups_of(incident, [](const HeldUp& thread) {
        return std::tuple(job_of(thread), thread.site->call, std::string_view(thread.lock),
                          thread.behind ? thread.behind->owner()->pid : 0);
    });
    std::ranges::stable_sort(groups, std::greater{}, &Group::ms);
    std::erase_if(groups, [&, most_ms = groups.empty() ? 0 : groups[0].ms](const Group& group) {
        return group.ms < most_ms / 20 && group.longest->ms < incident.held_up[0].ms / 2;
    });
    groups.resize(std::min(groups.size(), most_groups));
    std::ranges::stable_sort(groups, {}, [](const Group& group) { return group.longest->behind != nullptr; });

    std::vector<std::string> lines;
    for (const Group& group : groups) {
        const HeldUp* longest = group.longest;
        const Site& site = *longest->site;
        std::string place = site.call == CallName::log_wait ? "for another's flush of the log"
                                                            : "in " + call_words(metadata, site);
        if (const SiteRef& head = longest->behind) {
            place = longest->lock.empty() ? "" : fmt::format("for {}, ", longest->lock);
            const std::string leader = task_words(*head->owner(), head->task);
            place += "behind " +
                     (leader == task_words(*site.process, site.task) ? "another of its threads" : leader);
            if (head->call != CallName::lock_wait) place += " in " + call_words(metadata, *head);
        } else if (!longest->lock.empty()) {
            place = "for " + longest->lock;
        }
        lines.push_back(with_session(fmt::format("{} waited {}", crowd_words(group), place),
                                     group.count > 1 ? "; one of them is " : "; ", site.task));
    }
    return lines;
}

std::string no_culprit_words(const Incident& incident) {
    if (const HeldUp* queued = incident.longest_in_lock_queue(); queued != nullptr) {
        if (!queued->behind)
            return fmt::format("a lock in the database ({}), whose holder was not seen to let go of it",
                               queued->lock);
        const Site& holder = *queued->behind;
        return with_session(fmt::format("a lock in the database ({}), held by {}", queued->lock,
                                        task_words(*holder.process, holder.task)),
                            ", ", holder.task);
    }
    return incident.storage == false ? "something other than storage" : "something that was not seen";
}

}  // namespace wbt
