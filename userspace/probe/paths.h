#pragma once

#include <cstdint>
#include <set>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "analysis/trace/metadata.h"
#include "bpf/events.h"
#include "userspace/sys/mounts.h"

namespace wbt {

// The paths that the kernel side has sent, by key, as they look from this mount namespace.
class PathTable {
  public:
    // Where a file system is mounted twice, paths go through the mount that the user named.
    explicit PathTable(std::vector<FileSystem> preferred) : preferred_(std::move(preferred)) {
        set_mounts(read_mounts());
    }

    // For the names to come. True when earlier ones would now be different, and must be sent again.
    bool set_mounts(std::vector<Mount> mounts);

    // True when it has begun to forget: the kernel side must then send the names in use again.
    bool add(const wbt_name& name, std::string_view components);
    bool add(const wbt_typed_name& name);

    // Empty when it is unknown.
    const std::string& find(std::uint64_t key) const;

  private:
    bool keep(std::uint64_t key, std::string path);
    std::string host_path(std::uint32_t device, const std::string& inner);

    std::vector<FileSystem> preferred_;
    std::vector<Mount> mounts_;
    std::set<dev_t> named_devices_;
    std::unordered_map<std::uint64_t, std::string> young_, old_;
    std::size_t young_bytes_ = 0;
};

}  // namespace wbt
