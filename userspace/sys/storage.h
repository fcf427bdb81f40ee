// Finds what lies beneath a path: mount, layers and disks. Needs no root.
#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

#include "analysis/base/result.h"
#include "analysis/trace/metadata.h"
#include "userspace/sys/mounts.h"

namespace wbt {

// In both, `disks` is as in Site::disks.
struct Superblock {
    dev_t number = 0;
    std::uint32_t disks = 0;
    std::string type;
};

struct StackedDevice {
    std::string name;
    std::uint32_t disks = 0;
};

struct Storage {
    std::vector<FileSystem> file_systems;  // one for each path
    std::vector<Disk> disks;
    std::vector<Superblock> superblocks;  // parallel to `file_systems`
    std::vector<Superblock> neighbours;   // other mounted file systems on these disks
    std::vector<StackedDevice> stacked;   // device mapper and md devices above these disks
};

// Fails for a path that does not exist. One without a block device (tmpfs, NFS) gets no disks.
Result<Storage> describe_storage(const std::vector<std::string>& paths);

// Fails, with the remedy, for a file system that has no disks.
Result<void> require_block_devices(const Storage& storage);

}  // namespace wbt
