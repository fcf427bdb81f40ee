#include "userspace/servers/postgres/cluster.h"

#include <fmt/core.h>
#include <sys/stat.h>

#include <set>

#include "analysis/base/text.h"
#include "analysis/servers/postgres/profile.h"
#include "userspace/sys/files.h"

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

std::string role_in_proc(std::uint32_t pid) {
    const std::string arguments = read_kernel_file(fmt::format("/proc/{}/cmdline", pid)).value_or("");
    return role_in_title(arguments.substr(0, arguments.find('\0')));
}

std::optional<pid_t> find_postmaster(const Cluster& cluster) {
    std::error_code error;
    for (fs::directory_iterator at("/proc", error), end; at != end; at.increment(error)) {
        const auto pid = leading_number<std::uint32_t>(at->path().filename().string());
        if (pid == 0 || !works_in(cluster, pid) || role_in_proc(pid).empty()) continue;
        const std::string status = read_kernel_file(at->path() / "status").value_or("");
        constexpr std::string_view label = "\nPPid:\t";
        const std::size_t field = status.find(label);
        if (field == std::string::npos) continue;
        const auto parent = leading_number<pid_t>(std::string_view(status).substr(field + label.size()));
        if (works_in(cluster, parent)) return parent;
    }
    return std::nullopt;
}

// The WAL and the tablespaces can each be a link or a mount point.
void find_paths(Cluster& cluster) {
    const fs::path data = cluster.data_directory;
    std::set<std::string> parts{"base", "pg_wal", "pg_xlog"};
    std::error_code error;
    for (fs::directory_iterator at(data / "pg_tblspc", error), end; at != end; at.increment(error)) {
        parts.insert("pg_tblspc/" + at->path().filename().string());
    }
    std::set<dev_t> devices{cluster.device};
    cluster.paths = {cluster.data_directory};
    for (const std::string& part : parts) {
        const fs::path real = fs::canonical(data / part, error);
        struct stat status {};
        if (!error && stat(real.c_str(), &status) == 0) {
            if (real != data / part) cluster.server.links[part] = real.string();
            if (devices.insert(status.st_dev).second) cluster.paths.push_back(real);
        } else if (fs::is_symlink(data / part, error)) {
            cluster.limitations.push_back(
                part + " leads nowhere from here, so its disk is not traced; name it with --path");
        }
    }
}

}  // namespace

std::string Cluster::role_of(std::uint32_t pid) const {
    if (!works_in(*this, pid)) return {};
    return postmaster == static_cast<pid_t>(pid) ? "postmaster" : role_in_proc(pid);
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
    const auto version = read_cluster_file(data / "PG_VERSION");
    if (!version || !fs::is_directory(data / "global", error)) {
        return fail(data_directory + " is not a PostgreSQL data directory: it lacks PG_VERSION or global/",
                    remedy);
    }
    Cluster cluster{.data_directory = data,
                    .major_version = leading_number<int>(*version),
                    .device = status.st_dev,
                    .inode = status.st_ino,
                    .owner = status.st_uid};
    if (const auto configuration = read_configuration(data)) {
        cluster.server.settings = *configuration;
    } else {
        cluster.server.settings_known = false;
        cluster.limitations.emplace_back(
            "postgresql.conf was not found, so advice cannot cite the server's settings");
    }
    cluster.server.data_directory = data.string();
    cluster.server.version = version->substr(0, version->find_first_not_of("0123456789."));
    find_paths(cluster);
    cluster.postmaster = find_postmaster(cluster);
    return cluster;
}

}  // namespace wbt::postgres
