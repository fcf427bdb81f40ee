// A MongoDB server, by the lock file that it has open.
#include "userspace/servers/locator.h"

#include <fmt/core.h>

#include "analysis/base/scanner.h"
#include "analysis/base/text.h"

namespace wbt::mongodb {

const Profile& profile();

namespace {

namespace fs = std::filesystem;

std::optional<Located> of_process(pid_t pid) {
    const auto root = ServerRoot::of(pid);
    const auto lock = root ? open_file_of(pid, *root, "/WiredTiger.lock") : std::nullopt;
    if (!lock) return std::nullopt;
    Located found{{.data_directory = lock->parent_path().string(), .pid = pid}};
    const std::string arguments = arguments_of(pid);
    Settings given, &settings = found.server.settings;
    take_named(arguments, "config -f", given);
    for (const auto& [option, path] : given)
        take_named(root->read(std::string(path)).value_or(""), "syncPeriodSecs commitIntervalMs cacheSizeGB",
                   settings);
    if (const auto period = settings.extract("syncPeriodSecs")) settings["syncdelay"] = period.mapped();
    take_named(arguments, "syncdelay journalCommitInterval wiredTigerCacheSizeGB", settings);
    return found;
}

}  // namespace

const Locator& locator() {
    static const Locator mongodb{.profile = profile(), .of_process = of_process};
    return mongodb;
}

}  // namespace wbt::mongodb
