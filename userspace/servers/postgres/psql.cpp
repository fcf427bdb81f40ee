#include "userspace/servers/postgres/psql.h"

#include <fmt/core.h>
#include <pwd.h>

#include <cstdio>
#include <cstdlib>
#include <memory>
#include <sstream>

#include "analysis/base/text.h"
#include "userspace/sys/processes.h"

namespace wbt::postgres {
namespace {

namespace fs = std::filesystem;

// What the process's user namespace calls a uid of ours.
std::optional<uid_t> uid_inside(pid_t pid, uid_t uid) {
    std::istringstream ranges(
        read_kernel_file(fmt::format("/proc/{}/uid_map", pid)).value_or("0 0 4294967295"));
    for (uid_t inside = 0, outside = 0, count = 0; ranges >> inside >> outside >> count;) {
        if (uid >= outside && uid - outside < count) return inside + (uid - outside);
    }
    return std::nullopt;
}

std::optional<std::string> name_in_passwd(std::string accounts, std::optional<uid_t> uid) {
    const std::unique_ptr<FILE, int (*)(FILE*)> file(fmemopen(accounts.data(), accounts.size(), "r"), fclose);
    while (const passwd* entry = file ? fgetpwent(file.get()) : nullptr) {
        if (entry->pw_uid == uid) return entry->pw_name;
    }
    return std::nullopt;
}

// In a container the number is another account's than here, whose groups and passwords are not its own.
User owner_of(const Cluster& cluster, const ServerRoot& root) {
    if (is_same_file(path_to(root.find("/etc/passwd")), "/etc/passwd")) {
        if (const auto user = find_user(std::to_string(cluster.owner))) return *user;
    }
    const auto name =
        name_in_passwd(root.read("/etc/passwd").value_or(""), uid_inside(*cluster.postmaster, cluster.owner));
    return {.uid = cluster.owner,
            .gid = cluster.group,
            .name = name.value_or("postgres"),
            .home = "/nonexistent"};
}

// The one beside the server, unless that is a container's, whose programs must not run outside it.
std::string psql_for(pid_t postmaster, const ServerRoot& root) {
    std::error_code error;
    const fs::path beside =
        fs::read_symlink(fmt::format("/proc/{}/exe", postmaster), error).parent_path() / "psql";
    const bool is_ours = is_same_file(path_to(root.find("/")), "/") && beside.is_absolute();
    return is_ours && fs::exists(beside, error) ? beside.string() : "psql";
}

// Each field ends with a zero byte.
Psql::Rows rows_in(const std::string& output, std::size_t columns) {
    Psql::Rows rows;
    std::istringstream fields(output);
    std::vector<std::string> row;
    for (std::string field; std::getline(fields, field, '\0');) {
        row.push_back(field);
        if (row.size() == columns) rows.push_back(std::exchange(row, {}));
    }
    return rows;
}

}  // namespace

Result<Psql> Psql::of(const Cluster& cluster) {
    const auto root = cluster.root();
    if (!root) return fail("the server is not running");
    if (cluster.owner == 0) return fail("the data directory belongs to root");
    // Anyone can give a process the server's name, and would then choose the program that the owner runs.
    if (uid_of(*cluster.postmaster) != cluster.owner)
        return fail("the server does not run as the owner of its data directory");
    // Lines 4 and 5 are the port and the first socket directory.
    const std::string content = root->read("postmaster.pid").value_or("");
    const auto lines = split(content, '\n');
    if (lines.size() < 5 || !number_in<std::uint16_t>(lines[3])) return fail("the server has no Unix socket");
    Psql psql;
    psql.cluster_ = cluster;
    psql.port_ = lines[3];
    psql.socket_directory_ = lines[4];
    WBT_CHECK(psql.find_socket_directory());
    const User owner = owner_of(cluster, *root);
    const char* const chosen_login = std::getenv("PGUSER");
    psql.options_ = {
        .argv = {psql_for(*cluster.postmaster, *root), "-XAtqwz0", "-p", psql.port_},
        .user = owner,
        .environment =
            {"PGUSER=" + (chosen_login != nullptr ? chosen_login : owner.name), "PGAPPNAME=wbtrace",
             "PGHOSTADDR=", "PGCLIENTENCODING=UTF8",
             "PGOPTIONS=-c search_path=pg_catalog -c statement_timeout=1500ms -c lock_timeout=100ms"},
        .directory = "/",
        .dies_with_us = true};
    return psql;
}

Result<UniqueFd> Psql::find_socket_directory() {
    auto root = cluster_.root();
    if (!root) {
        cluster_.postmaster = cluster_.find_postmaster();
        root = cluster_.root();
    }
    if (!root) return fail("the server is not running");
    UniqueFd directory = root->find(socket_directory_);
    // psql would follow a link in our root, not the server's.
    std::error_code error;
    if (!fs::is_socket(fs::symlink_status(path_to(directory) / (".s.PGSQL." + port_), error)))
        return fail("the server has no Unix socket");
    return directory;
}

Result<Psql::Rows> Psql::ask(const std::string& database, const std::string& query, std::size_t columns,
                             const GiveUp& give_up) {
    if (give_up()) return fail("the server did not answer psql in time");
    WBT_TRY(directory, find_socket_directory());
    ChildOptions options = options_;
    // ~/.pgpass goes by the directory's name, so that is used where it means the same here. Otherwise the
    // directory is psql's unused input: as its working directory, libraries could be loaded from it.
    std::string host = socket_directory_;
    if (!host.starts_with('/') || host.find(',') != std::string::npos ||
        !is_same_file(host, path_to(directory))) {
        options.stdin_fd = directory.get();
        host = "/proc/self/fd/0";
    }
    options.argv.insert(options.argv.end(), {"-h", host, "-c", query});
    // As an argument, a database's name could be read as a connection string.
    options.environment.push_back("PGDATABASE=" + database);
    WBT_TRY(ended, run_until(options, give_up));
    if (!ended.status) return fail("the server did not answer psql in time");
    if (ended.status == 0) return rows_in(ended.output, columns);
    constexpr int bad_connection = 2;
    const std::string& complaint = ended.errors;
    // Redaction leaves out what follows the name.
    return Failure(Error{.message = (complaint.starts_with("psql: ") ? "" : "psql: ") +
                                    complaint.substr(0, complaint.find('\n')),
                         .system_errno = ended.status == bad_connection ? ECONNREFUSED : 0});
}

}  // namespace wbt::postgres
