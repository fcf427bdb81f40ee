// Where mounts lie in relation to each other. It touches no path, since a network mount may hang.
#pragma once

#include <map>
#include <span>

#include "userspace/sys/mounts.h"

namespace wbt {

// Looking at a path on it may wait for a server.
bool is_served(const Mount& mount);

// False for the kernel's own file systems, those in memory, and images that cannot be written.
bool may_hold_data(const Mount& mount);

class MountTree {
  public:
    explicit MountTree(std::string_view mountinfo);
    static MountTree current();

    const std::vector<Mount>& all() const { return mounts_; }

    // The mount that a path without symbolic links leads to; null if there is none.
    const Mount* holding(std::string_view path) const;

    // Our path to an overlay's upper directory; empty if it has none. In a container, that leads through the
    // mount of the host's root that the overlay is seen in.
    std::string upper_directory(const Mount& overlay) const;

    // Those that can be reached beneath `path`, which is on `holder`, outermost first. It leaves out what is
    // mounted on a served one.
    std::vector<const Mount*> beneath(const Mount& holder, std::string_view path) const;

    // The mount points at or beneath `path` that are new since `earlier`, and may hold data on a superblock
    // that is not among `traced`.
    std::vector<std::string> untraced_since(const MountTree& earlier, std::string_view path,
                                            std::span<const dev_t> traced) const;

  private:
    std::vector<const Mount*> shown_on(const Mount& parent) const;

    std::vector<Mount> mounts_;
    std::multimap<std::uint64_t, std::size_t> children_;  // by their parent's id
    std::vector<std::size_t> roots_;
};

}  // namespace wbt
