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
    dev_t number = 0;  // 0 for a path that only stands for the mounts beneath it
    std::uint32_t disks = 0;
    std::string type;
};

struct StackedDevice {
    std::string name;
    std::uint32_t disks = 0;
};

// With max_disks, what the BPF programs have room for.
constexpr std::size_t max_file_systems = 64;
constexpr std::size_t max_stacked_devices = 64;

struct Storage {
    std::vector<FileSystem> file_systems;  // one for each path, then those mounted beneath them
    std::vector<Disk> disks;
    std::vector<Superblock> superblocks;  // parallel to `file_systems`
    std::vector<Superblock> neighbours;   // other mounted file systems on these disks
    std::vector<StackedDevice> stacked;   // device mapper and md devices above these disks
    std::vector<Unseen> unseen;
};

enum class Reach { paths, mounts_beneath };

// Fails for a path that does not exist. One without a block device (tmpfs, NFS) gets no disks.
// A mount beneath them never makes it fail: one that cannot be traced is `unseen`.
Result<Storage> describe_storage(const std::vector<std::string>& paths, Reach reach = Reach::paths);

// Fails, with the remedy, for a file system that has no disks and none beneath it.
Result<void> require_block_devices(const Storage& storage);

// `block` is a disk's directory in /sys.
std::string scheduler_of(const std::string& block);

}  // namespace wbt
