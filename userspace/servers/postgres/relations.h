// Which table or index each of a cluster's files holds, as the running server tells.
#pragma once

#include <map>
#include <span>

#include "userspace/servers/postgres/psql.h"

namespace wbt::postgres {

using RelationNames = decltype(Server::relations);

struct RelationFile {
    std::uint32_t database = 0;  // 0 for what all databases share
    std::uint32_t tablespace = 0, number = 0;
    std::string name;  // as in Server::relations: "base/5/16407"

    // From the path within the data directory of any of its forks and segments. Nothing for other files.
    static std::optional<RelationFile> at(std::string_view path);
};

class Catalog {
  public:
    explicit Catalog(Psql psql) : psql_(std::move(psql)) {}

    // For what is the same in every database.
    Result<Psql::Rows> ask_anywhere(const std::string& query, std::size_t columns,
                                    const Psql::GiveUp& give_up);

    // Of each database's largest, as many as there is time for.
    RelationNames largest_relations(const Psql::GiveUp& give_up);

    // The files are of one database. Those of a dropped or uncommitted relation are left out.
    Result<RelationNames> names_of(std::span<const RelationFile> files, const Psql::GiveUp& give_up);

  private:
    Result<void> list_databases(const Psql::GiveUp& give_up);

    Psql psql_;
    std::map<std::uint32_t, std::string, std::greater<>> databases_;  // by oid, newest first
};

}  // namespace wbt::postgres
