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
#include "userspace/servers/server_root.h"

namespace wbt::postgres {

// The recorder moves up an event that is older.
constexpr Micros oldest_exact = 50 * millisecond;

struct Cluster {
    std::string data_directory;  // absolute, without links
    int major_version = 0;
    std::vector<std::string> paths;  // one for each file system: data, WAL, tablespaces
    Server server;
    std::vector<std::string> limitations;
    std::optional<pid_t> postmaster;
    dev_t device = 0;  // these four are the data directory's
    ino_t inode = 0;
    uid_t owner = 0;
    gid_t group = 0;
    bool is_stalled = false;  // its files could not be read, and must not be tried again

    // "checkpointer", "backend", ...; empty for a process of another cluster or program.
    std::string role_of(std::uint32_t pid) const;

    // These two go through all the processes, as they are now.
    std::optional<pid_t> find_postmaster() const;
    std::optional<pid_t> find_process(std::string_view role) const;

    // Nothing unless `postmaster` is running.
    std::optional<ServerRoot> root() const;
};

// Of any cluster. Each has one, from early in its start.
bool is_checkpointer(std::uint32_t pid);

// Whether its postmaster.pid says that it accepts no connection yet.
bool is_starting(const std::string& data_directory);

// The data directories of the running clusters in or around these paths, or else on their file systems.
std::vector<std::string> clusters_on(const std::vector<std::string>& paths);
dev_t device_of(const std::string& path);

Result<Cluster> describe_cluster(const std::string& data_directory);

// The only settings that are kept. The others can hold passwords, and traces get passed around.
constexpr std::string_view writeback_settings =
    "autovacuum autovacuum_max_workers autovacuum_vacuum_cost_delay autovacuum_vacuum_cost_limit "
    "backend_flush_after bgwriter_delay bgwriter_flush_after bgwriter_lru_maxpages bgwriter_lru_multiplier "
    "checkpoint_completion_target checkpoint_flush_after checkpoint_segments checkpoint_timeout commit_delay "
    "commit_siblings data_sync_retry debug_io_direct fsync full_page_writes io_method log_checkpoints "
    "maintenance_work_mem max_wal_size min_wal_size shared_buffers synchronous_commit vacuum_cost_delay "
    "vacuum_cost_limit vacuum_cost_page_dirty vacuum_cost_page_hit vacuum_cost_page_miss wal_buffers "
    "wal_compression wal_init_zero wal_level wal_log_hints wal_recycle wal_sync_method wal_writer_delay "
    "wal_writer_flush_after work_mem";

// As the server would take them from postgresql.conf, its includes, postgresql.auto.conf and its command
// line. Nothing when there is no postgresql.conf.
std::optional<Settings> read_configuration(const ServerRoot& root);

}  // namespace wbt::postgres
