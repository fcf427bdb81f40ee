// All that `--postgres DATADIR` adds to a recording.
#pragma once

#include <memory>
#include <string>

#include "userspace/postgres/probes.h"
#include "userspace/record/recorder.h"

namespace wbt {

struct PostgresOptions {
    std::string data_directory;
    bool no_psql = false;
    bool no_log_waits = false;
};

// Adds the cluster's paths, settings and roles to `recorder`. The result is null when the server's probes
// cannot be used, and a limitation then says why.
Result<std::unique_ptr<PostgresProbes>> prepare_for_postgres(const PostgresOptions& options,
                                                             RecorderOptions& recorder);

}  // namespace wbt
