#pragma once

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "userspace/sys/files.h"

namespace wbt {

struct Mount {
    std::uint64_t id = 0;
    dev_t superblock = 0;
    std::string root;  // the directory of the file system that is mounted here
    std::string mount_point;
    std::string type;
    std::string source;
    std::string options;  // the mount's, then the superblock's
};

std::vector<Mount> parse_mountinfo(std::string_view text);
std::vector<Mount> read_mounts();

// Tells when this mount namespace has changed.
class MountWatch {
  public:
    MountWatch();

    // Since the previous call.
    bool changed();

  private:
    UniqueFd table_;
};

// The value of `name=value` in a list of mount options, or "" for a bare `name`.
std::optional<std::string> mount_option(std::string_view options, std::string_view name);

// Where a path inside a file system can be reached, if any mount shows it.
std::optional<std::string> mounted_path(const std::vector<Mount>& mounts, dev_t superblock,
                                        const std::string& inner_path);

}  // namespace wbt
