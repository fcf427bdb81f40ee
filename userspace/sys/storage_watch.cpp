#include "userspace/sys/storage_watch.h"

#include <fmt/core.h>

#include "userspace/sys/clock.h"

namespace wbt {

StorageWatch::StorageWatch(std::vector<std::string> paths, Reach reach)
    : paths_(paths.empty() ? std::vector<std::string>{"."} : std::move(paths)),
      reach_(reach),
      traced_(survey()) {}

const std::string& StorageWatch::untraced() {
    // A node's mounts change with every container.
    constexpr int pause_per_cost = 2000;
    if (trace_now() < next_survey_ || !mounts_.changed()) return untraced_;
    const Micros began = thread_cpu_time();
    const auto now = survey();
    // One that comes back may be another under the same numbers.
    std::erase_if(traced_, [&](const auto& one) { return !now.contains(one.first); });
    untraced_.clear();
    for (const auto& [identity, point] : now) {
        if (!traced_.contains(identity)) untraced_ = point;
    }
    next_survey_ = trace_now() + std::min(pause_per_cost * (thread_cpu_time() - began), 60 * second);
    return untraced_;
}

std::map<std::string, std::string> StorageWatch::survey() const {
    std::vector<std::string> paths = paths_;
    std::erase_if(paths,
                  [](const std::string& path) { return access(path.c_str(), F_OK) != 0 && errno == ENOENT; });
    if (paths.empty()) return {};
    const Result<Storage> storage = describe_storage(paths, reach_);
    if (!storage) return traced_;
    std::map<std::string, std::string> found;
    for (std::size_t index = 0; index < storage->superblocks.size(); ++index) {
        const Superblock& superblock = storage->superblocks[index];
        std::string identity = fmt::format("{} {}", superblock.number, superblock.type);
        for (std::size_t disk = 0; disk < storage->disks.size(); ++disk) {
            if ((superblock.disks >> disk & 1) != 0) identity += ' ' + storage->disks[disk].name;
        }
        if (superblock.disks != 0) found.emplace(identity, storage->file_systems[index].mount_point);
    }
    return found;
}

}  // namespace wbt
