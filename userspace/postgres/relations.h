#pragma once

#include "analysis/base/result.h"
#include "userspace/postgres/cluster.h"

namespace wbt {

// The names of the tables and indexes behind the cluster's files, for Metadata::settings. Runs psql as the
// data directory's owner, on the server's Unix socket, and never asks for a password.
Result<Settings> read_relation_names(const Cluster& cluster);

}  // namespace wbt
