#include "userspace/servers/postgres/cluster.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>

#include <functional>
#include <set>

#include "analysis/base/text.h"
#include "analysis/servers/postgres/profile.h"
#include "userspace/servers/postgres/psql.h"
#include "userspace/sys/child_process.h"
#include "userspace/sys/files.h"
#include "userspace/sys/processes.h"

namespace wbt::postgres {
namespace {

namespace fs = std::filesystem;

// Every process of a cluster works in its data directory. Unlike the number in postmaster.pid, that holds
// across containers and restarts.
bool works_in(const Cluster& cluster, std::uint32_t pid) {
    struct stat status {};
    return stat(fmt::format("/proc/{}/cwd", pid).c_str(), &status) == 0 && status.st_dev == cluster.device &&
           status.st_ino == cluster.inode;
}

std::optional<pid_t> first_process(const std::function<bool(std::uint32_t)>& is_wanted) {
    for (const std::uint32_t pid : all_pids()) {
        if (is_wanted(pid)) return pid;
    }
    return std::nullopt;
}

// The WAL and the tablespaces can each be a link or a mount point.
void find_paths(Cluster& cluster, const ServerRoot& root) {
    const fs::path data = cluster.data_directory;
    std::set<std::string> parts{"base", "pg_wal", "pg_xlog"};
    std::error_code error;
    const UniqueFd tablespaces = root.find("pg_tblspc");
    for (fs::directory_iterator at(path_to(tablespaces), error), end; at != end; at.increment(error)) {
        parts.insert("pg_tblspc/" + at->path().filename().string());
    }
    std::set<dev_t> devices{cluster.device};
    for (const std::string& part : parts) {
        const UniqueFd found = root.find(part);
        // Where several mounts of ours show it, the trace names files by the data directory's.
        std::optional<fs::path> real = fs::canonical(data / part, error);
        if (!is_same_file(*real, path_to(found))) real = found ? root.our_path(found) : std::nullopt;
        struct stat status {};
        if (real && stat(real->c_str(), &status) == 0) {
            if (*real != data / part) cluster.server.links[part] = real->string();
            if (devices.insert(status.st_dev).second) cluster.paths.push_back(*real);
        } else if (found || fs::is_symlink(data / part, error)) {
            cluster.limitations.push_back(
                part + " leads nowhere from here, so its disk is not traced; name it with --path");
        }
    }
}

void set_version(Cluster& cluster, std::string_view text) {
    cluster.major_version = leading_number<int>(text);
    cluster.server.version = std::string(text.substr(0, text.find_first_not_of("0123456789.")));
}

// The major version, from what --version would print. Empty when it is not found.
std::string version_in_program(pid_t pid) {
    constexpr std::string_view lead = "postgres (PostgreSQL) ";
    const std::string path = fmt::format("/proc/{}/exe", pid);
    std::error_code error;
    if (fs::file_size(path, error) > 256 * mib) return {};
    const std::string program = read_from(UniqueFd(open(path.c_str(), O_RDONLY | O_CLOEXEC)), 0);
    const std::size_t at = program.find(lead);
    return at == std::string::npos
               ? ""
               : std::to_string(leading_number<int>(std::string_view(program).substr(at + lead.size())));
}

// False for a directory that is no cluster's.
bool read_files(Cluster& cluster) {
    const fs::path data = cluster.data_directory;
    std::error_code error;
    const auto version = read_server_file(data / "PG_VERSION");
    if (!version || !fs::is_directory(data / "global", error)) return false;
    set_version(cluster, *version);
    const ServerRoot root = cluster.root().value_or(ServerRoot::ours(data));
    const auto configuration = read_configuration(root);
    cluster.server.settings = configuration.value_or(Settings());
    cluster.server.settings_known = configuration.has_value();
    find_paths(cluster, root);
    return true;
}

}  // namespace

std::string Cluster::role_of(std::uint32_t pid) const {
    if (!works_in(*this, pid)) return {};
    return postmaster == static_cast<pid_t>(pid) ? "postmaster" : role_in_title(title_of(pid));
}

std::optional<pid_t> Cluster::find_postmaster() const {
    const auto child = first_process([&](std::uint32_t pid) {
        return works_in(*this, pid) && !role_in_title(title_of(pid)).empty() &&
               works_in(*this, parent_of(pid));
    });
    return child ? std::optional(parent_of(*child)) : std::nullopt;
}

std::optional<pid_t> Cluster::find_process(std::string_view role) const {
    return first_process([&](std::uint32_t pid) { return role_of(pid) == role; });
}

std::optional<ServerRoot> Cluster::root() const {
    return postmaster && works_in(*this, *postmaster) ? ServerRoot::of(*postmaster) : std::nullopt;
}

bool is_checkpointer(std::uint32_t pid) {
    return lists(profile().programs, comm_of(pid)) && role_in_title(title_of(pid)) == "checkpointer";
}

// It is the last line.
bool is_starting(const std::string& data_directory) {
    return read_server_file(fs::path(data_directory) / "postmaster.pid").value_or("").ends_with("\nstarting");
}

std::vector<std::string> clusters_on(const std::vector<std::string>& paths) {
    std::set<std::string> running;
    for (const std::uint32_t pid : all_pids()) {
        if (!is_checkpointer(pid)) continue;
        const auto root = ServerRoot::of(static_cast<pid_t>(pid));
        if (const auto data = root ? root->our_path(root->find(".")) : std::nullopt) running.insert(*data);
    }
    std::vector<std::string> related, beside;
    for (const std::string& data : running) {
        bool is_related = false, is_beside = false;
        for (const std::string& given : paths) {
            std::error_code error;
            const std::string path = fs::canonical(given, error);
            is_related |= !error && (is_within(data, path) || is_within(path, data));
            is_beside |= !error && device_of(path) == device_of(data);
        }
        if (is_related || is_beside) (is_related ? related : beside).push_back(data);
    }
    return related.empty() ? beside : related;
}

dev_t device_of(const std::string& path) {
    struct stat status {};
    return stat(path.c_str(), &status) == 0 ? status.st_dev : 0;
}

Result<Cluster> describe_cluster(const std::string& data_directory) {
    const std::string remedy = "give --postgres the directory that SHOW data_directory prints";
    std::error_code error;
    const fs::path data = fs::canonical(data_directory, error);
    struct stat status {};
    if (error || stat((data / ".").c_str(), &status) != 0) {
        const int code = error ? error.value() : errno;
        return fail_errno(code, "cannot open " + data_directory,
                          code == EACCES ? "run it with sudo" : remedy);
    }
    Cluster cluster{.data_directory = data,
                    .paths = {data},
                    .device = status.st_dev,
                    .inode = status.st_ino,
                    .owner = status.st_uid,
                    .group = status.st_gid};
    cluster.server.data_directory = data.string();
    cluster.postmaster = cluster.find_postmaster();
    const auto read_all = [cluster]() mutable {
        if (read_files(cluster)) std::ignore = Psql::of(cluster);
    };
    // The disk may be stalled, and these files are seldom cached.
    cluster.is_stalled = cluster.postmaster && !rehearse(read_all, 3 * second);
    if (cluster.is_stalled) {
        set_version(cluster, version_in_program(*cluster.postmaster));
        cluster.server.settings_known = false;
        cluster.limitations.emplace_back(
            "the data directory could not be read in time, so a WAL or tablespace on another disk is not "
            "traced; "
            "name it with --path");
    } else if (!read_files(cluster)) {
        return fail(data_directory + " is not a PostgreSQL data directory: it lacks PG_VERSION or global/",
                    remedy);
    }
    return cluster;
}

}  // namespace wbt::postgres
