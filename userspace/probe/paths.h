#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "analysis/base/units.h"
#include "analysis/trace/metadata.h"
#include "bpf/events.h"
#include "userspace/sys/mounts.h"

namespace wbt {

// The paths that the kernel side has sent, by key, as they look from this mount namespace.
class PathTable {
  public:
    // Where a file system is mounted twice, paths go through the mount that the user named.
    explicit PathTable(std::vector<FileSystem> preferred) : preferred_(std::move(preferred)) {}

    // True when it has begun to forget: the kernel side must then send the names in use again.
    bool add(const wbt_name& name, std::string_view components);

    // Empty when it is unknown.
    const std::string& find(std::uint64_t key) const;

  private:
    std::string host_path(std::uint32_t device, const std::string& inner);

    std::vector<FileSystem> preferred_;
    std::vector<Mount> mounts_;
    Micros mounts_read_at_ = 0;
    std::unordered_map<std::uint64_t, std::string> young_, old_;
    std::size_t young_bytes_ = 0;
};

}  // namespace wbt
