// Questions to a running server. Each has a connection of its own, so nothing is held in between.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "userspace/servers/postgres/cluster.h"
#include "userspace/sys/child_process.h"

namespace wbt::postgres {

// Runs our machine's psql as the data directory's owner, on the server's Unix socket, and never asks for a
// password.
class Psql {
  public:
    using Rows = std::vector<std::vector<std::string>>;
    using GiveUp = std::function<bool()>;

    static Result<Psql> of(const Cluster& cluster);

    // Every row has that many columns. The error has an errno when psql cannot be run, and ECONNREFUSED when
    // it cannot log in.
    Result<Rows> ask(const std::string& database, const std::string& query, std::size_t columns,
                     const GiveUp& give_up);

  private:
    Result<UniqueFd> find_socket_directory();

    Cluster cluster_;
    std::string port_, socket_directory_;  // as the server names it
    ChildOptions options_;
};

}  // namespace wbt::postgres
