#pragma once

#include <functional>
#include <string>

#include "analysis/base/result.h"
#include "userspace/workload/presets.h"

namespace wbt::workload {

// Does a job's nth operation.
using Operation = std::function<Result<void>(std::uint64_t)>;

// Creates the job's file or directory at `path`, which must not exist, and leaves nothing of it dirty.
Result<Operation> prepare_job(const Job& job, const std::string& path);

// Whether writes to a file in `directory` may have RWF_DONTCACHE.
bool takes_dontcache(const std::string& directory);

}  // namespace wbt::workload
