// A MySQL or MariaDB server. It works in its data directory, and its standard error is its log.
#include "userspace/servers/locator.h"

#include <fmt/core.h>

#include "analysis/base/scanner.h"
#include "analysis/base/text.h"

#include <nlohmann/json.hpp>
#include <set>

namespace wbt::mysql {

const Profile& profile();

namespace {

namespace fs = std::filesystem;

constexpr std::string_view kept_settings =
    "innodb_flush_log_at_trx_commit innodb_flush_method innodb_io_capacity innodb_io_capacity_max "
    "innodb_buffer_pool_size innodb_redo_log_capacity sync_binlog max_binlog_size";
constexpr int deepest_include = 4;

// The lines of the groups that a server reads, with those of the files that it includes.
std::string server_options(const ServerRoot& root, const fs::path& path, int depth = 0) {
    const std::string text = depth > deepest_include ? "" : root.read(path).value_or("");
    std::string lines;
    bool applies = false;
    for (std::string_view line : split(text, '\n')) {
        Scanner words(line = trim(line));
        if (words.take("!includedir ")) {
            std::set<fs::path> names;
            std::error_code error;
            const fs::path folder = trim(words.rest());
            const UniqueFd found = root.find(folder);
            for (fs::directory_iterator each(path_to(found), error), end; each != end;
                 each.increment(error)) {
                if (each->path().extension() == ".cnf") names.insert(folder / each->path().filename());
            }
            for (const fs::path& name : names) lines += server_options(root, name, depth + 1);
        } else if (words.take("!include ")) {
            lines += server_options(root, trim(words.rest()), depth + 1);
        } else if (line.starts_with('[')) {
            applies = lists("[mysqld] [server] [mariadb] [mariadbd]", to_lower(line));
        } else if (applies) {
            lines.append(
                line.substr(line.starts_with("loose") ? std::min(sizeof "loose", line.size()) : 0)) += '\n';
        }
    }
    return lines;
}

// What SET PERSIST has stored.
std::string persisted_options(const ServerRoot& root) {
    const auto stored = nlohmann::json::parse(root.read("mysqld-auto.cnf").value_or(""), nullptr, false);
    std::string lines;
    if (!stored.is_object()) return lines;
    for (const auto& group : stored) {
        for (const auto& [name, entry] : group.items()) {
            if (entry.contains("Value") && entry["Value"].is_string())
                lines += fmt::format("{}={}\n", name, entry["Value"].get<std::string>());
        }
    }
    return lines;
}

std::optional<Located> of_process(pid_t pid) {
    const auto root = ServerRoot::of(pid);
    if (!root) return std::nullopt;
    Located found{{.data_directory = directory_of(*root), .pid = pid}, fmt::format("/proc/{}/fd/2", pid)};
    const std::string arguments = arguments_of(pid);
    Settings given, &settings = found.server.settings;
    take_named(arguments, "no_defaults defaults_file defaults_extra_file", given);
    // These two defaults differ between servers. Only MariaDB has Aria.
    settings["sync_binlog"] = root->find("aria_log_control") ? "0" : "1";
    if (root->find("#innodb_redo")) settings["innodb_redo_log_capacity"] = "100M";
    if (given.contains("defaults_file")) {
        take_named(server_options(*root, std::string(given["defaults_file"])), kept_settings, settings);
    } else if (!given.contains("no_defaults")) {
        for (const std::string& path : {std::string("/etc/my.cnf"), std::string("/etc/mysql/my.cnf"),
                                        std::string(given["defaults_extra_file"])})
            take_named(server_options(*root, path), kept_settings, settings);
    }
    take_named(arguments + '\n' + persisted_options(*root), kept_settings, settings);
    // The file's own size also shows a SET GLOBAL.
    if (const auto log = open_file_of(pid, *root, "/ib_logfile0")) {
        std::error_code error;
        if (const std::uintmax_t size = fs::file_size(*log, error); !error)
            settings["innodb_log_file_size"] = fmt::format("{}M", size / mib);
    }
    return found;
}

}  // namespace

const Locator& locator() {
    static const Locator mysql{.profile = profile(), .of_process = of_process};
    return mysql;
}

}  // namespace wbt::mysql
