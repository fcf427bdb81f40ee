// A PostgreSQL cluster as its data directory and /proc show it, without a login.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <filesystem>
#include "analysis/base/result.h"
#include "analysis/trace/metadata.h"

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

// A small regular file's content. The cluster's owner chooses these paths, and could name a pipe or a device.
std::optional<std::string> read_cluster_file(const std::filesystem::path& path);

// The settings that bear on writeback, as the server would take them from postgresql.conf, its includes,
// postgresql.auto.conf and its command line. The others can hold passwords, and traces get passed around.
// Nothing when there is no postgresql.conf.
std::optional<Settings> read_configuration(const std::filesystem::path& data_directory);

}  // namespace wbt::postgres
