#include "userspace/probe/paths.h"

#include <fmt/core.h>
#include <sys/sysmacros.h>

#include <algorithm>
#include <cstring>
#include <filesystem>

#include "analysis/base/text.h"
#include "analysis/base/units.h"

namespace wbt {

bool PathTable::add(const wbt_name& name, std::string_view components) {
    const std::vector<std::string_view> leaf_first = split(components, '\0');
    std::string path;
    for (auto component = leaf_first.rbegin(); component != leaf_first.rend(); ++component) {
        path.append("/").append(*component);
    }
    if (path.empty()) path = "/";
    if (name.whole == 0) {
        path.insert(0, "...");
    } else if (name.device != 0) {
        path = host_path(name.device, path);
    }
    return keep(name.key, std::move(path));
}

bool PathTable::add(const wbt_typed_name& name) {
    const std::filesystem::path base = find(name.base);
    const auto components = split({name.path, strnlen(name.path, sizeof name.path)}, '/');
    std::filesystem::path path = base;
    for (const std::string_view& component : components) {
        if (name.in_base == 0 || &component == &components.back()) path /= component;
    }
    return keep(name.key, base.empty() ? "" : path.lexically_normal().string());
}

bool PathTable::keep(std::uint64_t key, std::string path) {
    constexpr std::size_t generation_bytes = 2 * mib;
    constexpr std::size_t entry_overhead = 96;
    const bool forgetting = young_bytes_ > generation_bytes;
    if (forgetting) {
        old_ = std::exchange(young_, {});
        young_bytes_ = 0;
    }
    young_bytes_ += path.size() + entry_overhead;
    young_[key] = std::move(path);
    return forgetting;
}

const std::string& PathTable::find(std::uint64_t key) const {
    static const std::string unknown;
    for (const auto* generation : {&young_, &old_}) {
        if (const auto entry = generation->find(key); entry != generation->end()) return entry->second;
    }
    return unknown;
}

bool PathTable::set_mounts(std::vector<Mount> mounts) {
    std::stable_partition(mounts.begin(), mounts.end(), [&](const Mount& mount) {
        return std::ranges::count(preferred_, mount.mount_point, &FileSystem::mount_point) > 0;
    });
    const auto places = [](const std::vector<Mount>& all, dev_t device) {
        std::vector<std::pair<std::string, std::string>> found;
        for (const Mount& mount : all) {
            if (mount.superblock == device) found.emplace_back(mount.root, mount.mount_point);
        }
        return found;
    };
    bool moved = false;
    for (const dev_t device : named_devices_) {
        if (const auto now = places(mounts, device); !now.empty()) {
            moved |= now != places(mounts_, device);
        } else {
            // A file system goes on writing after it is unmounted, and keeps its last name meanwhile.
            std::ranges::copy_if(mounts_, std::back_inserter(mounts),
                                 [&](const Mount& mount) { return mount.superblock == device; });
        }
    }
    mounts_ = std::move(mounts);
    return moved;
}

std::string PathTable::host_path(std::uint32_t device, const std::string& inner) {
    const dev_t number = makedev(device >> 20, device & 0xfffff);
    named_devices_.insert(number);
    const auto path = mounted_path(mounts_, number, inner);
    return path ? *path : fmt::format("[{}:{}]{}", major(number), minor(number), inner);
}

}  // namespace wbt
