// Describes a server that shows up in a trace, from /proc and its own files. It never connects to one.
#pragma once

#include <filesystem>
#include <span>

#include "analysis/servers/profile.h"
#include "userspace/servers/server_root.h"

namespace wbt {

struct Located {
    Server server;
    std::string log;  // a path by which to follow its log; empty for none
};

// A server is known by the name of its process, which its profile lists, or by a file. Those functions that
// do not apply are null.
struct Locator {
    const Profile& profile;
    std::optional<Located> (*of_process)(pid_t pid) = nullptr;
    std::string (*role_of)(pid_t pid) = nullptr;  // as in Process; it must not wait
    // The data directory that a path hints at, or nothing; it must not wait.
    std::string_view (*place_of)(std::string_view path) = nullptr;
    std::optional<Located> (*at)(const std::filesystem::path& place) = nullptr;
};

std::span<const Locator* const> all_locators();

// Takes those in `names` from lines like "name = value", "name: value", "name value" and "--name=value". A
// name matches in any case and with - for _. The later line wins. Nothing else is kept, as it may be a
// password.
void take_named(std::string_view lines, std::string_view names, Settings& settings);

// These two give one to a line, with "--name value" joined.
std::string arguments_of(pid_t pid);
std::string environment_of(pid_t pid);

// Our path to the first file that the process has open whose name ends so.
std::optional<std::filesystem::path> open_file_of(pid_t pid, const ServerRoot& root, std::string_view ending);
// The same for its working directory. Empty when no mount of ours shows it.
std::string directory_of(const ServerRoot& root);

}  // namespace wbt
