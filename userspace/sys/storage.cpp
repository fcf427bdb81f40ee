#include "userspace/sys/storage.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include <algorithm>
#include <filesystem>
#include <map>
#include <set>

#include "analysis/base/text.h"
#include "userspace/sys/files.h"
#include "userspace/sys/mount_tree.h"

namespace wbt {
namespace {

namespace fs = std::filesystem;

std::string attribute(const fs::path& block, const std::string& name) {
    return read_kernel_file(block / name).value_or("");
}

std::vector<fs::path> entries_of(const fs::path& directory) {
    std::vector<fs::path> targets;
    std::error_code ignored;
    for (const auto& entry : fs::directory_iterator(directory, ignored)) {
        if (fs::path target = fs::canonical(entry.path(), ignored); !target.empty())
            targets.push_back(target);
    }
    std::ranges::sort(targets);
    return targets;
}

bool has(const fs::path& block, const std::string& name) {
    std::error_code ignored;
    return fs::exists(block / name, ignored);
}

// Its directory in sysfs; empty if there is none.
fs::path block_numbered(dev_t number) {
    std::error_code missing;
    return fs::canonical(fmt::format("/sys/dev/block/{}:{}", major(number), minor(number)), missing);
}

fs::path block_at(const std::string& node) {
    struct stat status {};
    return stat(node.c_str(), &status) == 0 ? block_numbered(status.st_rdev) : fs::path();
}

// jbd2 names its thread after an external journal's device, and adds an inode for an internal one.
fs::path external_journal(const Mount& mount, const fs::path& block) {
    if (const auto node = mount_option(mount.options, "logdev")) return block_at(*node);
    if (mount.type != "ext4") return {};
    const std::string thread =
        attribute("/proc/" + attribute("/sys/fs/ext4" / block.filename(), "journal_task"), "comm");
    std::error_code missing;
    return thread.starts_with("jbd2/") ? fs::canonical("/sys/class/block/" + thread.substr(5), missing)
                                       : fs::path();
}

// The sysfs directories of the block devices that a mount sits on.
std::vector<fs::path> blocks_of(const Mount& mount) {
    if (mount.type == "btrfs") {
        const fs::path block = block_at(mount.source);
        const fs::path name = (block.empty() ? fs::path(mount.source) : block).filename();
        for (const fs::path& volume : entries_of("/sys/fs/btrfs")) {
            if (has(volume / "devices", name)) return entries_of(volume / "devices");
        }
    }
    const fs::path block = block_numbered(mount.superblock);
    if (block.empty()) return {};
    const fs::path journal = external_journal(mount, block);
    return journal.empty() ? std::vector{block} : std::vector{block, journal};
}

bool takes_requests(const fs::path& block) {
    return has(block, "mq");
}

// With native multipath, nvme0n1 hands its bios to hidden disks: nvme0c0n1, nvme0c1n1 and so on. Before 6.15
// only their names tie them to it.
std::vector<fs::path> nvme_paths(const std::string& name) {
    const std::size_t space = name.rfind('n');
    std::vector<fs::path> paths = entries_of("/sys/block");
    std::erase_if(paths, [&](const fs::path& path) {
        const std::string other = path.filename();
        return !other.starts_with(name.substr(0, space) + 'c') || !other.ends_with(name.substr(space));
    });
    return paths;
}

std::vector<fs::path> lower_blocks(const fs::path& block) {
    if (has(block, "partition")) return {block.parent_path()};
    // So does device mapper multipath, which hands them on without a bio of its own.
    if (takes_requests(block)) return {};
    const std::string name = block.filename();
    return name.starts_with("nvme") ? nvme_paths(name) : entries_of(block / "slaves");
}

std::string layer_name(const fs::path& block) {
    const std::string name = block.filename();
    if (has(block, "dm")) return fmt::format("{} ({})", name, attribute(block, "dm/name"));
    if (has(block, "md")) return fmt::format("{} ({})", name, attribute(block, "md/level"));
    return name;
}

Disk describe_disk(const fs::path& block) {
    return {.name = block.filename().string(),
            .model = attribute(block, "device/model"),
            .scheduler = scheduler_of(block),
            .write_cache = attribute(block, "queue/write_cache") == "write back",
            .fua = attribute(block, "queue/fua") == "1",
            .rotational = attribute(block, "queue/rotational") == "1",
            .backing_file = attribute(block, "loop/backing_file")};
}

class Surveyor {
  public:
    Result<void> add_path(const std::string& given) {
        std::error_code error;
        const std::string path = fs::canonical(given, error);
        if (error)
            return fail_errno(error.value(), "cannot use " + given, "give --path a directory that exists");
        const Mount* mount = mount_of(path);
        if (mount == nullptr)
            return fail("cannot find the mount that holds " + path,
                        "mount /proc; in a chroot, run as root or make its directory a mount point");

        add_file_system(path, *mount);
        holders_.push_back(mount);
        if (storage_.disks.size() > max_disks) {
            return fail(
                fmt::format("more than {} disks lie beneath {}, which is wbtrace's limit", max_disks, path));
        }
        return {};
    }

    void add_mounts_beneath() {
        std::set<dev_t> met;
        for (const Superblock& superblock : storage_.superblocks) met.insert(superblock.number);
        for (std::size_t index = 0; index < holders_.size(); ++index) {
            auto found = mounts_.beneath(*holders_[index], storage_.file_systems[index].path);
            // A file system goes by the mount that mounted_path takes, not by a container's view of it.
            std::ranges::sort(found, {}, [](const Mount* mount) {
                return std::tuple(mount->type == "overlay", mount->root.size(), mount);
            });
            for (const Mount* mount : found) {
                const bool is_image = mount->type == "overlay" && !mount_option(mount->options, "upperdir");
                const Mount& written = written_through(*mount);
                if (is_image || !may_hold_data(written) || !met.insert(written.superblock).second) continue;
                if (is_served(written) || !add_if_traceable(*mount))
                    storage_.unseen.push_back({BlindKind::mount_beneath, mount->mount_point});
            }
        }
    }

    // A path that has no disk itself can stand for those beneath it, as a root in memory or a container's
    // does.
    void pass_over_diskless() {
        for (std::size_t index = 0; index < holders_.size(); ++index) {
            const FileSystem& system = storage_.file_systems[index];
            const auto lies_beneath = [&](const FileSystem& other) {
                return other.disks != 0 && is_within(other.path, system.path);
            };
            if (system.disks != 0 || std::ranges::none_of(storage_.file_systems, lies_beneath)) continue;
            storage_.superblocks[index].number = 0;
            if (may_hold_data(*holders_[index]))
                storage_.unseen.push_back({BlindKind::mount_beneath, system.path});
        }
    }

    Storage finish() {
        std::set<dev_t> met;
        for (const Superblock& superblock : storage_.superblocks) met.insert(superblock.number);
        for (const Mount& mount : mounts_.all()) {
            if (!met.insert(mount.superblock).second) continue;
            std::uint32_t disks = 0;
            for (const fs::path& block : blocks_of(mount)) disks |= known_disks_beneath(block);
            if (disks != 0) storage_.neighbours.push_back({mount.superblock, disks, mount.type});
        }
        storage_.stacked = stacked_devices();
        // Beneath a loop device it does no harm, since that takes requests itself.
        std::uint32_t used = 0;
        for (const FileSystem& system : storage_.file_systems) used |= system.disks;
        for (std::size_t index = 0; index < storage_.disks.size(); ++index) {
            const std::string& name = storage_.disks[index].name;
            if ((used >> index & 1) != 0 && !takes_requests("/sys/block/" + name))
                storage_.unseen.push_back({BlindKind::no_requests, "/dev/" + name});
        }
        return std::move(storage_);
    }

  private:
    void add_file_system(const std::string& path, const Mount& mount) {
        const Mount& written = written_through(mount);
        FileSystem system{.path = path,
                          .mount_point = mount.mount_point,
                          .type = written.type,
                          .options = written.options,
                          .source = written.source,
                          .overlay_options = mount.type == "overlay" ? mount.options : ""};
        for (const fs::path& block : blocks_of(written)) system.disks |= add_block(block, system.layers);
        storage_.superblocks.push_back({written.superblock, system.disks, written.type});
        storage_.file_systems.push_back(std::move(system));
    }

    bool add_if_traceable(const Mount& mount) {
        if (storage_.file_systems.size() >= max_file_systems) return false;
        Storage before = storage_;
        add_file_system(mount.mount_point, mount);
        const bool fits = storage_.file_systems.back().disks != 0 && storage_.disks.size() <= max_disks &&
                          stacked_devices().size() <= max_stacked_devices;
        if (!fits) storage_ = std::move(before);
        return fits;
    }

    std::vector<StackedDevice> stacked_devices() const {
        std::vector<StackedDevice> stacked;
        for (const fs::path& block : blocks_) {
            if (lowers_of(block).empty()) continue;
            if (const std::uint32_t disks = known_disks_beneath(block); disks != 0)
                stacked.push_back({block.filename(), disks});
        }
        return stacked;
    }

    const std::vector<fs::path>& lowers_of(const fs::path& block) const {
        const auto [known, is_new] = lowers_.try_emplace(block);
        if (is_new) known->second = lower_blocks(block);
        return known->second;
    }

    const Mount* mount_of(const std::string& path, bool must_be_file = false) const {
        struct statx status {};
        if (statx(AT_FDCWD, path.c_str(), AT_STATX_DONT_SYNC, STATX_MNT_ID | STATX_TYPE, &status) != 0)
            return nullptr;
        if (must_be_file && !S_ISREG(status.stx_mode)) return nullptr;
        const auto mount = std::ranges::find(mounts_.all(), status.stx_mnt_id, &Mount::id);
        return mount == mounts_.all().end() ? nullptr : &*mount;
    }

    // For a path that the user did not name, and so must not hang on.
    const Mount* mount_behind(const std::string& path, bool must_be_file = false) const {
        const Mount* holder = path.starts_with('/') ? mounts_.holding(path) : nullptr;
        return holder != nullptr && is_served(*holder) ? holder : mount_of(path, must_be_file);
    }

    // The mount itself, or an overlay's upper one where that can be reached.
    const Mount& written_through(const Mount& mount) const {
        if (mount.type != "overlay") return mount;
        const Mount* upper = mount_behind(mounts_.upper_directory(mount));
        return upper != nullptr ? *upper : mount;
    }

    std::uint32_t bit_of(const fs::path& block) const {
        const auto disk = std::ranges::find(storage_.disks, block.filename().string(), &Disk::name);
        const auto index = static_cast<std::size_t>(disk - storage_.disks.begin());
        return disk == storage_.disks.end() || index >= max_disks ? 0 : 1U << index;
    }

    std::uint32_t known_disks_beneath(const fs::path& block) const {
        std::uint32_t disks = bit_of(block);
        for (const fs::path& lower : lowers_of(block)) disks |= known_disks_beneath(lower);
        return disks;
    }

    std::uint32_t add_block(const fs::path& block, std::vector<LayerText>& layers) {
        const std::vector<fs::path>& lowers = lowers_of(block);
        if (lowers.empty()) return add_disk(block);
        layers.push_back(layer_name(block));
        std::uint32_t disks = 0;
        for (const fs::path& lower : lowers) disks |= add_block(lower, layers);
        return disks;
    }

    std::uint32_t add_disk(const fs::path& block) {
        if (const std::uint32_t known = bit_of(block); known != 0) return known;
        const std::size_t index = storage_.disks.size();
        storage_.disks.push_back(describe_disk(block));
        // A backing file on a detached mount shows as "/".
        if (const Mount* backing = mount_behind(storage_.disks[index].backing_file, true)) {
            std::vector<LayerText> layers;
            for (const fs::path& lower : blocks_of(*backing)) {
                const std::uint32_t beneath = add_block(lower, layers);
                storage_.disks[index].beneath |= beneath;
            }
        }
        return bit_of(block);
    }

    MountTree mounts_ = MountTree::current();
    std::vector<fs::path> blocks_ = entries_of("/sys/block");
    mutable std::map<fs::path, std::vector<fs::path>> lowers_;
    std::vector<const Mount*> holders_;  // of the given paths
    Storage storage_;
};

}  // namespace

std::string scheduler_of(const std::string& block) {
    const std::string schedulers = attribute(block, "queue/scheduler");
    const std::size_t chosen = schedulers.find('[') + 1;
    return schedulers.substr(chosen, schedulers.find(']') - chosen);
}

Result<Storage> describe_storage(const std::vector<std::string>& paths, Reach reach) {
    Surveyor surveyor;
    for (const std::string& path : paths.empty() ? std::vector<std::string>{"."} : paths) {
        WBT_CHECK(surveyor.add_path(path));
    }
    if (reach == Reach::mounts_beneath) {
        surveyor.add_mounts_beneath();
        surveyor.pass_over_diskless();
    }
    return surveyor.finish();
}

Result<void> require_block_devices(const Storage& storage) {
    for (std::size_t index = 0; index < storage.file_systems.size(); ++index) {
        const FileSystem& system = storage.file_systems[index];
        if (system.disks != 0 || storage.superblocks[index].number == 0) continue;
        if (system.type == "overlay") {
            return fail(system.path + " is on an overlay whose upper directory cannot be reached from here",
                        "run wbtrace on the host, or give --path a mounted volume");
        }
        return fail(
            fmt::format("{} is on {}, which has no block device to trace", system.path, system.type),
            "give --path a directory on a local disk (ext4, XFS or btrfs); for a network file system, "
            "run wbtrace on its server");
    }
    return {};
}

}  // namespace wbt
