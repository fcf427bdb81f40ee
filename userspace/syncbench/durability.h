#pragma once

#include <string>
#include <vector>

#include "userspace/syncbench/results.h"

namespace wbt::syncbench {

// The disks that the file system lies on.
std::vector<Disk> disks_of(const FileSystem& file_system, const Metadata& metadata);

// `flushed` needs proof: the disks have a write cache, and the trace shows a flush or a FUA write for
// every sync that cannot have been somebody else's.
Verdict judge(const Row& row, const FileSystem& file_system, const std::vector<Disk>& disks,
              const std::string& untraced_because);

}  // namespace wbt::syncbench
