// A Redis or Valkey server. It works in its data directory, and writes over its arguments with a title.
#include "userspace/servers/locator.h"

#include <fmt/core.h>

#include "analysis/base/scanner.h"
#include "analysis/base/text.h"
#include "userspace/sys/processes.h"

namespace wbt::redis {

const Profile& profile();

namespace {

namespace fs = std::filesystem;

constexpr std::string_view kept_settings =
    "appendonly appendfsync no-appendfsync-on-rewrite aof-rewrite-incremental-fsync "
    "rdb-save-incremental-fsync";
constexpr std::string_view usual_files =
    "/etc/redis/redis.conf /etc/redis.conf /usr/local/etc/redis/redis.conf /etc/valkey/valkey.conf "
    "/usr/local/etc/valkey/valkey.conf redis.conf valkey.conf";

std::string role_of(pid_t pid) {
    const std::string title = title_of(pid);
    if (contains(title, "-aof-rewrite")) return "AOF rewriter";
    return contains(title, "-rdb-bgsave") || contains(title, "-rdb-to-slaves") ||
                   contains(title, "-rdb-to-replicas")
               ? "RDB saver"
               : "";
}

// A dump begins with the version that wrote it.
std::string version_in(const ServerRoot& root, const fs::path& path) {
    const std::string start = read_start(root.find(path), 64);
    Scanner scanner(start);
    if (!scanner.find("-ver") || scanner.rest().empty()) return {};
    const std::string_view version = scanner.rest().substr(1);
    return std::string(version.substr(0, version.find_first_not_of("0123456789.")));
}

std::optional<Located> of_process(pid_t pid) {
    // A child may be all that shows in a trace. One that has ended cannot be told from its parent.
    if (!role_of(pid).empty()) pid = parent_of(pid);
    const std::string title = title_of(pid);
    const auto root = ServerRoot::of(pid);
    if (!root || !contains(title, "-server") || comm_of(parent_of(pid)) == comm_of(pid)) return std::nullopt;
    Located found{{.version = version_in(*root, "dump.rdb"),
                   .data_directory = directory_of(*root),
                   .settings_known = false,
                   .pid = pid}};
    // The title has lost the name of its file, which is known by the directory that it names.
    for (const std::string_view path : split(usual_files, ' ')) {
        const std::string text = root->read(path).value_or("");
        Settings given;
        take_named(text, "dir", given);
        if (text.empty() ||
            !is_same_file(path_to(root->find(std::string(given["dir"]))), path_to(root->find("."))))
            continue;
        take_named(text, kept_settings, found.server.settings);
        found.server.settings_known = true;
        break;
    }
    return found;
}

}  // namespace

const Locator& locator() {
    static const Locator redis{.profile = profile(), .of_process = of_process, .role_of = role_of};
    return redis;
}

}  // namespace wbt::redis
