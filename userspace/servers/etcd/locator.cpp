// An etcd member, by the database that it has open.
#include "userspace/servers/locator.h"

#include <fmt/core.h>

#include "analysis/base/scanner.h"
#include "analysis/base/text.h"

namespace wbt::etcd {

const Profile& profile();

namespace {

namespace fs = std::filesystem;

constexpr std::string_view kept_settings =
    "heartbeat_interval election_timeout snapshot_count quota_backend_bytes";

std::optional<Located> of_process(pid_t pid) {
    const auto root = ServerRoot::of(pid);
    const auto database = root ? open_file_of(pid, *root, "/member/snap/db") : std::nullopt;
    if (!database) return std::nullopt;
    Located found{
        {.data_directory = database->parent_path().parent_path().parent_path().string(), .pid = pid}};
    std::string options;
    const std::string environment = environment_of(pid);
    for (const std::string_view line : split(environment, '\n')) {
        if (line.starts_with("ETCD_")) options.append(line.substr(sizeof "ETCD")) += '\n';
    }
    options += arguments_of(pid);
    Settings given;
    take_named(options, "config_file", given);
    // With a file, all else is ignored.
    if (!given.empty()) options = root->read(std::string(given["config_file"])).value_or("");
    take_named(options, kept_settings, found.server.settings);
    std::error_code error;
    if (const std::uintmax_t size = fs::file_size(*database, error); !error)
        found.server.settings["db_size"] = fmt::format("{}M", size / mib);
    return found;
}

}  // namespace

const Locator& locator() {
    static const Locator etcd{.profile = profile(), .of_process = of_process};
    return etcd;
}

}  // namespace wbt::etcd
