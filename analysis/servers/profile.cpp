#include "analysis/servers/profile.h"

#include "analysis/base/text.h"
#include "analysis/servers/registry.h"

namespace wbt {

#define WBT_DECLARE(folder)   \
    namespace folder {        \
    const Profile& profile(); \
    }
WBT_SERVERS(WBT_DECLARE, WBT_DECLARE)

std::span<const Profile* const> all_profiles() {
#define WBT_LIST(folder) &folder::profile(),
    static const std::array profiles{WBT_SERVERS(WBT_LIST, WBT_LIST)};
    return profiles;
}

Servers::Servers(const Metadata& metadata) : metadata_(metadata) {
    for (const Profile* profile : all_profiles()) {
        if (metadata.servers.contains(std::string(profile->name)))
            known_.emplace_back(profile, &described(*profile));
    }
    any_described_ = !known_.empty();
    if (any_described_) return;
    for (const Profile* profile : all_profiles()) known_.emplace_back(profile, &described(*profile));
}

const Server& Servers::described(const Profile& profile) const {
    static const Server nothing;
    const auto found = metadata_.servers.find(std::string(profile.name));
    return found == metadata_.servers.end() ? nothing : found->second;
}

Role Servers::role_of(const Process& process, std::string_view path) const {
    for (const auto& [profile, server] : known_) {
        if (const Role role = profile->role_of(*server, process, path); role.job != Job::outsider)
            return role;
    }
    return {};
}

Audience Servers::audience_of(const Site& site) const {
    const auto is_the_load = [&](const auto& one) { return lists(one.first->load_tool, site.process->comm); };
    switch (role_of(*site.process, site.path).job) {
        case Job::outsider:
        case Job::unknown:
            return !any_described_ || std::ranges::any_of(known_, is_the_load) ? Audience::load
                                                                               : Audience::neighbour;
        case Job::clients:
            return Audience::load;
        case Job::replay:
            return Audience::replay;
        default:
            return Audience::background;
    }
}

bool Servers::is_log(std::string_view path) const {
    return std::ranges::any_of(known_, [&](const auto& one) { return one.first->is_log(*one.second, path); });
}

bool Servers::is_spare_log(std::string_view path) const {
    return std::ranges::any_of(known_, [&](const auto& one) { return one.first->is_spare_log(path); });
}

bool Servers::holds_log_lock(const Site& site) const {
    return std::ranges::any_of(known_, [&](const auto& one) {
        return one.second->counts_log_waits && one.first->holds_log_lock(*one.second, site);
    });
}

std::optional<ServerFile> Servers::file_at(std::string_view path) const {
    for (const auto& [profile, server] : known_) {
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
