// The settings that a running server has in force, which its files may no longer or not yet say.
#pragma once

#include <map>
#include <string>
#include <utility>

#include "userspace/servers/postgres/relations.h"

namespace wbt::postgres {

// What ALTER ROLE and ALTER DATABASE have set.
class LoginSettings {
  public:
    // An empty user or database stands for all. A setting that does not bear on writeback is not kept.
    void add(const std::string& user, const std::string& database, const std::string& name,
             const std::string& value);

    // Those that override the server's for a new session. A process without a database has none.
    Settings of(const std::string& user, const std::string& database) const;

  private:
    std::map<std::pair<std::string, std::string>, Settings> by_login_;
};

// Corrects `server.settings`, which were read from the files.
Result<LoginSettings> read_running_settings(Catalog& catalog, Server& server, const Psql::GiveUp& give_up);

}  // namespace wbt::postgres
