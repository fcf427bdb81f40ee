#include "analysis/servers/profile.h"

#include "analysis/base/text.h"
#include "analysis/servers/registry.h"

namespace wbt {
namespace {

const Server& undescribed() {
    static const Server nothing{.settings_known = false, .is_subject = false};
    return nothing;
}

std::string_view thread_name(const TaskRef& task) {
    return task ? task->name : std::string_view();
}

}  // namespace

#define WBT_DECLARE(folder)   \
    namespace folder {        \
    const Profile& profile(); \
    }
WBT_SERVERS(WBT_DECLARE, WBT_DECLARE, WBT_DECLARE)

std::span<const Profile* const> all_profiles() {
#define WBT_LIST(folder) &folder::profile(),
    static const std::array profiles{WBT_SERVERS(WBT_LIST, WBT_LIST, WBT_LIST)};
    return profiles;
}

const Profile* profile_named(std::string_view name) {
    const auto profiles = all_profiles();
    const auto found = std::ranges::find(profiles, name, &Profile::name);
    return found == profiles.end() ? nullptr : *found;
}

bool Profile::holds(const Server& server, std::string_view path) const {
    return is_within(path, server.data_directory);
}

Doer Doer::of(const Site& site) {
    return {*site.process, site.path, thread_name(site.task), detail_of(site.call)};
}

Doer Doer::of(const Origin& origin) {
    static const Process nobody;
    return {origin.process ? *origin.process : nobody,
            origin.main_file.empty() ? origin.path : origin.main_file, thread_name(origin.task),
            origin.detail};
}

Servers::Servers(const Metadata& metadata) : metadata_(metadata) {
    for (const Profile* profile : all_profiles()) {
        if (!profile->is_sole) continue;
        const auto found = metadata.servers.find(std::string(profile->name));
        sole_.emplace_back(profile, found == metadata.servers.end() ? &undescribed() : &found->second);
        has_subject_ |= sole_.back().second->is_subject;
    }
    // Beside a subject, files that are only named like a server's are a neighbour's.
    if (has_subject_) std::erase_if(sole_, [](const auto& one) { return one.second == &undescribed(); });
}

const Server& Servers::instance_for(const Profile& profile, const Doer& doer) const {
    const Server* best = &undescribed();
    std::size_t best_fit = 0;
    for (const auto& [name, server] : metadata_.servers) {
        if (!name.starts_with(profile.name)) continue;
        if (profile.is_sole) return server;
        const bool holds_file = !server.data_directory.empty() && profile.holds(server, doer.path);
        const std::size_t fit =
            (holds_file ? 2 * server.data_directory.size() : 0) + (server.pid == doer.process.pid);
        if (fit > best_fit) best = &server, best_fit = fit;
    }
    return *best;
}

Role Servers::role_of(const Doer& doer) const {
    for (const Profile* profile : all_profiles()) {
        const Server& server = instance_for(*profile, doer);
        Role role = profile->role_of(server, doer);
        if (role.job == Job::outsider) continue;
        role.profile = profile, role.server = &server;
        return role;
    }
    return {};
}

Audience Servers::audience_of(const Site& site) const {
    // It reads the servers' files.
    if (site.process->pid == metadata_.recorder_pid && lists("record watch", metadata_.command))
        return Audience::background;
    const Role role = role_of(Doer::of(site));
    if (role.job == Job::replay) return Audience::replay;
    if (role.job > Job::replay) return Audience::background;
    const auto is_the_load = [&](const auto& one) {
        return one.second->is_subject && lists(one.first->load_tool, site.process->comm);
    };
    const bool of_subject = role.job > Job::unknown && role.server->is_subject;
    if (has_subject_ && !of_subject && std::ranges::none_of(sole_, is_the_load)) return Audience::neighbour;
    return role.job == Job::blocking ? Audience::blocked : Audience::load;
}

std::string_view Servers::work_of(const Origin& origin) const {
    return origin.work ? *origin.work : role_of(Doer::of(origin)).work;
}

bool Servers::lacks_log(std::string_view profile, std::uint32_t pid) const {
    const Profile* named = profile_named(profile);
    return named && named->logs_throttling && std::ranges::none_of(metadata_.servers, [&](const auto& one) {
               return one.first.starts_with(profile) && one.second.follows_log &&
                      one.second.pid.value_or(pid) == pid;
           });
}

bool Servers::is_log(std::string_view path) const {
    return std::ranges::any_of(sole_, [&](const auto& one) { return one.first->is_log(*one.second, path); });
}

bool Servers::is_spare_log(std::string_view path) const {
    return std::ranges::any_of(sole_, [&](const auto& one) { return one.first->is_spare_log(path); });
}

bool Servers::holds_log_lock(const Site& site) const {
    return std::ranges::any_of(sole_, [&](const auto& one) {
        return one.second->counts_log_waits && one.first->holds_log_lock(*one.second, site);
    });
}

std::optional<ServerFile> Servers::file_at(std::string_view path) const {
    for (const auto& [profile, server] : sole_) {
        if (auto file = profile->file_at(*server, path)) return file;
    }
    return std::nullopt;
}

std::string Servers::file_label(std::string_view path) const {
    if (const auto file = file_at(path)) return file->label;
    const auto& systems = metadata_.file_systems;
    const auto in_first = [&](const FileSystem& system) { return is_within(system.path, systems[0].path); };
    const bool one_tree = !systems.empty() && std::ranges::all_of(systems, in_first);
    const std::string_view rest = one_tree ? below(path, systems[0].path) : "";
    return std::string(rest.empty() ? path : rest);
}

}  // namespace wbt
