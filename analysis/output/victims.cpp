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
};

// Longest first.
template <class KeyOf>
std::vector<Group> groups_of(const Incident& incident, KeyOf key_of) {
    std::vector<Group> groups;
    std::map<std::invoke_result_t<KeyOf, const HeldUp&>, std::size_t> places;
    for (const HeldUp& thread : incident.held_up) {
        const auto [place, is_new] = places.try_emplace(key_of(thread), groups.size());
        if (is_new) groups.push_back({&thread});
        ++groups[place->second].count;
        groups[place->second].ms += thread.ms;
    }
    return groups;
}

std::uint64_t job_of(const HeldUp& thread) {
    return job_hash(*thread.site->process, thread.site->task);
}

std::string crowd_words(const Site& one, std::size_t count) {
    const bool is_named = one.task && !one.task->name.empty() && one.task->name != one.process->comm;
    return fmt::format("{} {} {}", count, one.process->role_or_comm(),
                       is_named ? "threads like " + one.task->name : "tasks");
}

std::string with_session(const std::string& words, std::string_view lead, const TaskRef& task) {
    const std::string session = session_words(task);
    return session.empty() ? words : fmt::format("{}{}{}", words, lead, session);
}

}  // namespace

std::string held_up_words(const Incident& incident) {
    const std::vector<Group> groups = groups_of(incident, job_of);
    std::string words;
    for (std::size_t at = 0; at < std::min(groups.size(), most_groups); ++at) {
        const auto& [longest, count, ms] = groups[at];
        const Site& site = *longest->site;
        words += words.empty() ? "" : ", ";
        words += count == 1
                     ? fmt::format("{} for {}", task_words(*site.process, site.task), format_ms(longest->ms))
                     : fmt::format("{} for up to {} each ({} in all)", crowd_words(site, count),
                                   format_ms(longest->ms), format_ms(ms));
    }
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
    for (const auto& [longest, count, ms] : groups) {
        const Site& site = *longest->site;
        std::string place = site.call == CallName::log_wait ? "for another's flush of the log"
                                                            : "in " + call_words(metadata, site);
        if (const SiteRef& head = longest->behind) {
            place = longest->lock.empty() ? "" : fmt::format("for {}, ", longest->lock);
            place += "behind " + task_words(*head->owner(), head->task);
            if (head->call != CallName::lock_wait) place += " in " + call_words(metadata, *head);
        } else if (!longest->lock.empty()) {
            place = "for " + longest->lock;
        }
        const std::string who = count == 1 ? task_words(*site.process, site.task) : crowd_words(site, count);
        lines.push_back(with_session(fmt::format("{} waited {}", who, place),
                                     count > 1 ? "; one of them is " : "; ", site.task));
    }
    return lines;
}

std::string no_culprit_words(const Incident& incident) {
    if (const HeldUp* queued = incident.longest_in_lock_queue(); queued != nullptr) {
        if (!queued->behind) return queued->lock + ", whose holder was not seen to let go of it";
        const Site& holder = *queued->behind;
        return with_session(
            fmt::format("{}, held by {}", queued->lock, task_words(*holder.process, holder.task)), ", ",
            holder.task);
    }
    return incident.storage == false ? "something other than storage" : "something that was not seen";
}

}  // namespace wbt
