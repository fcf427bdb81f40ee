// Notices that a recording of some paths would now trace a file system that it did not at its start.
#pragma once

#include <map>

#include "userspace/sys/storage.h"

namespace wbt {

class StorageWatch {
  public:
    // Make it just before the recording, so that no mount falls between the two.
    StorageWatch(std::vector<std::string> paths, Reach reach);

    // Where such a file system is mounted; empty if there is none. It costs one poll while no mount changes.
    const std::string& untraced();

  private:
    // By superblock, type and disks, to their mount points.
    std::map<std::string, std::string> survey() const;

    std::vector<std::string> paths_;
    Reach reach_;
    MountWatch mounts_;
    std::map<std::string, std::string> traced_;
    std::string untraced_;
    Micros next_survey_ = 0;
};

}  // namespace wbt
