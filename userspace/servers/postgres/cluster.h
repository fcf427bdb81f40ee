// A PostgreSQL cluster as its data directory and /proc show it, without a login.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "analysis/base/result.h"
#include "userspace/servers/postgres/configuration.h"

namespace wbt::postgres {

struct Cluster {
    std::string data_directory;  // absolute, without links
    int major_version = 0;
    std::vector<std::string> paths;  // one for each file system: data, WAL, tablespaces
    Server server;
    std::vector<std::string> limitations;
    std::optional<pid_t> postmaster;
    dev_t device = 0;  // these three are the data directory's
    ino_t inode = 0;
    uid_t owner = 0;

    // "checkpointer", "backend", ...; empty for a process of another cluster or program.
    std::string role_of(std::uint32_t pid) const;
};

Result<Cluster> describe_cluster(const std::string& data_directory);

// Fills in `server.relations`. Runs psql as the data directory's owner, on the server's Unix socket, and
// never asks for a password.
Result<void> read_relation_names(const Cluster& cluster, Server& server);

}  // namespace wbt::postgres
