#pragma once

#include "userspace/sys/mount_tree.h"
#include "userspace/sys/storage.h"

namespace wbt {

// Finds what is mounted beneath the traced paths after it was made. The hooks know nothing of those.
class LateMounts {
  public:
    const std::vector<std::string>& points(const Storage& storage) {
        constexpr std::size_t most_named = 8;
        if (!watch_.changed()) return points_;
        std::vector<dev_t> traced;
        for (const Superblock& superblock : storage.superblocks) traced.push_back(superblock.number);
        const MountTree now = MountTree::current();
        points_.clear();
        for (const FileSystem& system : storage.file_systems)
            std::ranges::move(now.untraced_since(at_start_, system.path, traced),
                              std::back_inserter(points_));
        points_.resize(std::min(points_.size(), most_named));
        return points_;
    }

  private:
    MountWatch watch_;
    MountTree at_start_ = MountTree::current();
    std::vector<std::string> points_;
};

}  // namespace wbt
