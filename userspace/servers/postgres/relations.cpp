#include "userspace/servers/postgres/relations.h"

#include <fmt/core.h>

#include "analysis/base/text.h"

namespace wbt::postgres {
namespace {

constexpr std::uint32_t default_tablespace = 1663, global_tablespace = 1664;

// It locks none of the tables that it names. A TOAST table's owner is found by the number in its name, since
// no index leads back to it.
constexpr std::string_view names_query = R"(
    SELECT pg_relation_filepath(c.oid), CASE WHEN t.oid IS NULL THEN '' ELSE 'TOAST of ' END
           || CASE WHEN n.nspname IN ('public', 'pg_catalog') THEN '' ELSE n.nspname || '.' END
           || coalesce(t.relname, c.relname)
    FROM pg_class c
         LEFT JOIN pg_class t ON t.oid = CASE c.relkind WHEN 't' THEN substring(c.relname, '[0-9]+$')::oid END
         JOIN pg_namespace n ON n.oid = coalesce(t.relnamespace, c.relnamespace)
    WHERE c.relpersistence <> 't' AND )";

}  // namespace

std::optional<RelationFile> RelationFile::at(std::string_view path) {
    const std::size_t leaf = path.rfind('/') + 1;
    path = path.substr(0, path.find_first_of("._", leaf));
    const auto parts = split(path, '/');
    const auto file = [&](std::optional<std::uint32_t> in_database,
                          std::optional<std::uint32_t> in_tablespace) {
        const auto node = number_in<std::uint32_t>(parts.back());
        return in_database && in_tablespace && node
                   ? std::optional(RelationFile{*in_database, *in_tablespace, *node, std::string(path)})
                   : std::nullopt;
    };
    const auto oid = [&](std::size_t part) { return number_in<std::uint32_t>(parts[part]); };
    if (parts.size() == 2 && parts[0] == "global") return file(0, global_tablespace);
    if (parts.size() == 3 && parts[0] == "base") return file(oid(1), default_tablespace);
    // pg_tblspc/TABLESPACE/PG_VERSION/DATABASE/NUMBER
    if (parts.size() == 5 && parts[0] == "pg_tblspc") return file(oid(3), oid(1));
    return std::nullopt;
}

Result<Psql::Rows> Catalog::ask_anywhere(const std::string& query, std::size_t columns,
                                         const Psql::GiveUp& give_up) {
    Result<Psql::Rows> rows;
    for (const char* database : {"postgres", "template1"}) {
        rows = psql_.ask(database, query, columns, give_up);
        if (rows || rows.error().system_errno != ECONNREFUSED) break;
    }
    return rows;
}

// A connection to a template would hold up CREATE DATABASE.
Result<void> Catalog::list_databases(const Psql::GiveUp& give_up) {
    WBT_TRY(rows,
            ask_anywhere("SELECT oid, datname FROM pg_database WHERE datallowconn AND NOT datistemplate", 2,
                         give_up));
    databases_.clear();
    for (const auto& row : rows) databases_[leading_number<std::uint32_t>(row[0])] = row[1];
    return {};
}

RelationNames Catalog::largest_relations(const Psql::GiveUp& give_up) {
    constexpr std::size_t most_relations = 10'000;
    // After the largest come the newest, whose size is not yet known.
    const std::string query =
        std::string(names_query) +
        "pg_relation_filepath(c.oid) IS NOT NULL ORDER BY c.relpages DESC, c.oid DESC LIMIT 5000";
    RelationNames names;
    if (!list_databases(give_up)) return names;
    for (const auto& [oid, database] : databases_) {
        if (give_up() || names.size() >= most_relations) break;
        // One database that refuses the login leaves the others' names as good as before.
        for (const auto& row : psql_.ask(database, query, 2, give_up).value_or(Psql::Rows()))
            names[row[0]] = row[1];
    }
    return names;
}

Result<RelationNames> Catalog::names_of(std::span<const RelationFile> files, const Psql::GiveUp& give_up) {
    RelationNames names;
    const std::uint32_t database = files.front().database;
    if (database != 0 && !databases_.contains(database)) WBT_CHECK(list_databases(give_up));
    if (database != 0 && !databases_.contains(database)) return names;
    std::string numbers;
    for (const RelationFile& file : files)
        numbers += fmt::format("{}({}, {})", numbers.empty() ? "" : ", ", file.tablespace, file.number);
    const std::string query = fmt::format(
        "{}c.oid = ANY (ARRAY(SELECT pg_filenode_relation(s::oid, f::oid)::oid FROM (VALUES {}) v (s, f)))",
        names_query, numbers);
    const auto rows = database == 0 ? ask_anywhere(query, 2, give_up)
                                    : psql_.ask(databases_.at(database), query, 2, give_up);
    if (!rows) {
        // It may have been dropped or renamed.
        databases_.erase(database);
        return Failure(rows.error());
    }
    for (const auto& row : *rows) names[row[0]] = row[1];
    return names;
}

}  // namespace wbt::postgres
