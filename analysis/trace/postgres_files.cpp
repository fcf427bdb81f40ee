#include "analysis/trace/postgres_files.h"

#include <array>

namespace wbt {
namespace {

using Naming = std::pair<std::string_view, std::string_view>;

constexpr auto kinds_by_prefix = std::to_array<Naming>({
    {"pg_wal", "WAL"},
    {"pg_xlog", "WAL"},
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

// The rest of the path, with its leading slash.
std::optional<std::string> beneath(std::string_view path, std::string_view directory) {
    if (!path.starts_with(directory)) return std::nullopt;
    path.remove_prefix(directory.size());
    return path.empty() || path.front() == '/' ? std::optional<std::string>(path) : std::nullopt;
}

std::optional<std::string> relative_path(const Metadata& metadata, std::string_view path) {
    const auto& settings = metadata.settings;
    if (const auto data = settings.find(postgres_data_key); data != settings.end()) {
        if (const auto rest = beneath(path, data->second); rest && !rest->empty()) return rest->substr(1);
    }
    for (auto link = settings.lower_bound(postgres_link_prefix);
         link != settings.end() && link->first.starts_with(postgres_link_prefix); ++link) {
        if (const auto rest = beneath(path, link->second)) {
            return link->first.substr(postgres_link_prefix.size()) + *rest;
        }
    }
    return std::nullopt;
}

// A relation's files are NUMBER[_FORK][.SEGMENT], and a temporary one's start with "tBACKEND_".
void describe_relation(const Metadata& metadata, PostgresFile& file) {
    const std::string_view path = file.relative_path;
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
    const auto relation =
        metadata.settings.find(postgres_relation_prefix + std::string(stem.substr(0, fork)));
    if (relation != metadata.settings.end()) file.relation = relation->second;
}

}  // namespace

std::optional<PostgresFile> postgres_file(const Metadata& metadata, std::string_view path) {
    const auto relative = relative_path(metadata, path);
    if (!relative) return std::nullopt;
    PostgresFile file{.relative_path = *relative, .kind = "other"};
    if (relative->starts_with("base/") || relative->starts_with("global/") ||
        relative->starts_with("pg_tblspc/")) {
        describe_relation(metadata, file);
    }
    for (const auto& [prefix, kind] : kinds_by_prefix) {
        if (relative->starts_with(prefix)) file.kind = kind;
    }
    return file;
}

std::string file_label(const Metadata& metadata, std::string_view path) {
    const auto file = postgres_file(metadata, path);
    if (!file) {
        const auto rest =
            metadata.file_systems.size() == 1 ? beneath(path, metadata.file_systems[0].path) : std::nullopt;
        return rest && rest->size() > 1 ? rest->substr(1) : std::string(path);
    }
    if (file->kind == "WAL" || file->kind == "other") return file->relative_path;
    if (file->relation.empty()) return file->relative_path + " (" + file->kind + ")";
    return file->relative_path + " (" + (file->kind == "relation" ? "" : file->kind + " of ") +
           file->relation + ")";
}

}  // namespace wbt
