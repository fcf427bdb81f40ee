// What a path is to the PostgreSQL cluster that `record --postgres` described in Metadata::settings.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "analysis/trace/metadata.h"

namespace wbt {

inline const std::string postgres_data_key = "postgres.data_directory";
inline const std::string postgres_link_prefix = "postgres.link.";          // + "pg_wal": where it leads
inline const std::string postgres_relation_prefix = "postgres.relation.";  // + "base/5/16397": its name

struct PostgresFile {
    std::string relative_path;  // as the server names it: "base/5/16397.1"
    std::string kind;           // "WAL", "relation", "free space map", ...; docs/postgres.md lists them
    std::string relation;       // "pgbench_accounts"; empty when unknown
};

// Nothing for a path outside the cluster.
std::optional<PostgresFile> postgres_file(const Metadata& metadata, std::string_view path);

// For people: "base/5/16397 (pgbench_accounts)". Another file under the only traced path is relative to
// that, and the rest stay as they are. Not yet made printable.
std::string file_label(const Metadata& metadata, std::string_view path);

}  // namespace wbt
