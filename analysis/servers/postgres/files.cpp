// What a path is to a cluster. docs/postgres.md lists the kinds.
#include "analysis/base/scanner.h"
#include "analysis/base/text.h"
#include "analysis/servers/postgres/profile.h"

namespace wbt::postgres {
namespace {

using Naming = std::pair<std::string_view, std::string_view>;

constexpr auto kinds_by_prefix = std::to_array<Naming>({
    {"pg_xact", "transaction status"},
    {"pg_clog", "transaction status"},
    {"pg_subtrans", "transaction status"},
    {"pg_multixact", "transaction status"},
    {"pg_commit_ts", "transaction status"},
    {"global/pg_control", "control file"},
    {"pg_replslot", "replication state"},
    {"pg_logical", "replication state"},
    {"pg_stat", "statistics"},
    {"log/", "server log"},
    {"pg_log/", "server log"},
});

constexpr auto kinds_by_fork = std::to_array<Naming>({
    {"", "relation"},
    {"_fsm", "free space map"},
    {"_vm", "visibility map"},
    {"_init", "relation"},
});

// Empty for a path outside the cluster.
std::string name_in(const Server& server, std::string_view path) {
    if (server.data_directory.empty()) return {};
    if (const std::string_view rest = below(path, server.data_directory); !rest.empty())
        return std::string(rest);
    for (const auto& [folder, target] : server.links) {
        if (is_within(path, target))
            return folder + std::string(path.substr(std::min(target.size(), path.size())));
    }
    return {};
}

// A relation's files are NUMBER[_FORK][.SEGMENT], and a temporary one's start with "tBACKEND_".
void describe_relation(const Server& server, ServerFile& file) {
    const std::string_view path = file.name;
    const std::size_t name = path.rfind('/') + 1;
    if (path.find("pgsql_tmp") != std::string_view::npos || path.substr(name).starts_with('t')) {
        file.kind = "temporary file";
        return;
    }
    const std::string_view stem = path.substr(0, path.find('.', name));
    const std::size_t fork = std::min(stem.find_first_not_of("0123456789", name), stem.size());
    // A database's directory has a number for a name too.
    const bool is_directory = path.starts_with("base/") && name == sizeof "base";
    for (const auto& [suffix, kind] : kinds_by_fork) {
        if (fork > name && !is_directory && stem.substr(fork) == suffix) file.kind = kind;
    }
    const auto relation = server.relations.find(std::string(stem.substr(0, fork)));
    if (relation != server.relations.end()) file.relation = relation->second;
}

}  // namespace

bool Postgres::is_log(const Server& server, std::string_view path) const {
    if (server.data_directory.empty()) return contains(path, "/pg_wal/") || contains(path, "/pg_xlog/");
    const std::string relative = name_in(server, path);
    return is_within(relative, "pg_wal") || is_within(relative, "pg_xlog");
}

std::optional<ServerFile> Postgres::file_at(const Server& server, std::string_view path) const {
    const std::string relative = name_in(server, path);
    if (relative.empty()) return std::nullopt;
    ServerFile file{.name = relative, .kind = is_log(server, path) ? "WAL" : "other", .label = relative};
    if (relative.starts_with("base/") || relative.starts_with("global/") ||
        relative.starts_with("pg_tblspc/"))
        describe_relation(server, file);
    for (const auto& [prefix, kind] : kinds_by_prefix) {
        if (relative.starts_with(prefix)) file.kind = kind;
    }
    if (file.kind == "WAL" || file.kind == "other") return file;
    const std::string what = file.kind == "relation" ? "" : file.kind + " of ";
    file.label += " (" + (file.relation.empty() ? file.kind : what + file.relation) + ")";
    return file;
}

// "16397", "16397.1", "16397_fsm", "t3_16397", a log segment, a temporary file or a tablespace's folder.
bool Postgres::is_numbered_file(std::string_view word) const {
    for (const std::string_view lead : {"xlogtemp", "pgsql_tmp", "t", "PG_"}) {
        if (word.starts_with(lead)) word.remove_prefix(lead.size());
    }
    for (const auto& [fork, kind] : kinds_by_fork) {
        if (word.ends_with(fork)) word.remove_suffix(fork.size());
    }
    return made_of(word, "0123456789._") || (word.size() >= 4 && made_of(word, "0123456789ABCDEF"));
}

}  // namespace wbt::postgres
