#include "userspace/sys/mount_tree.h"

#include <algorithm>
#include <set>
#include <utility>

#include "analysis/base/text.h"
#include "userspace/sys/mountinfo.h"

namespace wbt {
namespace {

bool is_listed(std::string_view type, std::string_view types) {
    return std::ranges::count(split(types, ' '), type) > 0;
}

}  // namespace

bool is_served(const Mount& mount) {
    return is_listed(
        mount.type.substr(0, mount.type.find('.')),
        "9p afs beegfs ceph cifs fuse fuseblk gfs2 gpfs lustre nfs nfs4 ocfs2 smb3 vboxsf virtiofs");
}

bool may_hold_data(const Mount& mount) {
    return !is_listed(
        mount.type,
        "autofs binder binfmt_misc bpf cgroup cgroup2 configfs debugfs devpts devtmpfs efivarfs "
        "fusectl hugetlbfs mqueue nfsd nsfs proc pstore ramfs resctrl rootfs rpc_pipefs securityfs "
        "selinuxfs sysfs tmpfs tracefs xenfs "
        "fuse.gvfsd-fuse fuse.lxcfs fuse.portal "
        "cramfs erofs iso9660 squashfs fuse.snapfuse fuse.squashfuse");
}

MountTree::MountTree(std::string_view mountinfo) {
    std::set<std::uint64_t> ids;
    std::vector<std::uint64_t> parents;
    for (const std::string_view line : split(mountinfo, '\n')) {
        for (Mount& mount : parse_mountinfo(line)) {
            ids.insert(mount.id);
            parents.push_back(leading_number<std::uint64_t>(line.substr(line.find(' ') + 1)));
            mounts_.push_back(std::move(mount));
        }
    }
    for (std::size_t index = 0; index < mounts_.size(); ++index) {
        if (parents[index] != mounts_[index].id && ids.contains(parents[index])) {
            children_.emplace(parents[index], index);
        } else {
            roots_.push_back(index);
        }
    }
}

MountTree MountTree::current() {
    return MountTree(read_mountinfo());
}

const Mount* MountTree::holding(std::string_view path) const {
    const Mount* holder = nullptr;
    // Of two that lie on the way, the outer one hides the other.
    const auto consider = [&](const Mount*& outermost, const Mount& mount) {
        if (is_within(path, mount.mount_point) &&
            (outermost == nullptr || mount.mount_point.size() <= outermost->mount_point.size()))
            outermost = &mount;
    };
    const Mount* next = nullptr;
    for (const std::size_t root : roots_) consider(next, mounts_[root]);
    while (next != nullptr) {
        holder = std::exchange(next, nullptr);
        for (auto [child, end] = children_.equal_range(holder->id); child != end; ++child)
            consider(next, mounts_[child->second]);
    }
    return holder;
}

std::string MountTree::upper_directory(const Mount& overlay) const {
    const std::string named = mount_option(overlay.options, "upperdir").value_or("");
    // No overlay can be another's upper layer, so the name is from outside the container that we are in.
    const Mount* holder = holding(named);
    if (holder == nullptr || holder->type != "overlay") return named;
    const std::string& point = overlay.mount_point;
    for (std::size_t slash = point.find('/', 1); slash != std::string::npos;
         slash = point.find('/', slash + 1)) {
        const std::string outer_root = point.substr(0, slash);
        if (holding(outer_root) != holder) return outer_root + named;
    }
    return named;
}

// Its children in the order of their paths, without those that another of them covers.
std::vector<const Mount*> MountTree::shown_on(const Mount& parent) const {
    std::map<std::string_view, const Mount*> by_point;
    for (auto [child, end] = children_.equal_range(parent.id); child != end; ++child)
        by_point[mounts_[child->second].mount_point] = &mounts_[child->second];
    if (const auto on_top = by_point.find(parent.mount_point); on_top != by_point.end())
        return {on_top->second};
    std::vector<const Mount*> shown;
    for (const auto& [point, mount] : by_point) {
        bool covered = false;
        for (std::size_t slash = point.find('/'); slash != std::string_view::npos;
             slash = point.find('/', slash + 1))
            covered |= by_point.contains(point.substr(0, slash));
        if (!covered) shown.push_back(mount);
    }
    return shown;
}

std::vector<const Mount*> MountTree::beneath(const Mount& holder, std::string_view path) const {
    std::vector<const Mount*> found = shown_on(holder);
    std::erase_if(found, [&](const Mount* mount) { return !is_within(mount->mount_point, path); });
    for (std::size_t at = 0; at < found.size();) {
        const std::vector<const Mount*> children = shown_on(*found[at]);
        if (!children.empty() && children[0]->mount_point == found[at]->mount_point) {
            found[at] = children[0];
            continue;
        }
        if (!is_served(*found[at++])) found.insert(found.end(), children.begin(), children.end());
    }
    return found;
}

std::vector<std::string> MountTree::untraced_since(const MountTree& earlier, std::string_view path,
                                                   std::span<const dev_t> traced) const {
    const Mount* holder = holding(path);
    if (holder == nullptr) return {};
    std::vector<const Mount*> reached = beneath(*holder, path);
    reached.push_back(holder);
    // The kernel uses an id again at once.
    std::set<std::pair<std::uint64_t, dev_t>> known;
    for (const Mount& mount : earlier.mounts_) known.emplace(mount.id, mount.superblock);
    std::vector<std::string> points;
    for (const Mount* mount : reached) {
        if (known.contains({mount->id, mount->superblock})) continue;
        const Mount* written = mount->type == "overlay" ? holding(upper_directory(*mount)) : mount;
        if (written != nullptr && may_hold_data(*written) &&
            std::ranges::count(traced, written->superblock) == 0)
            points.push_back(mount->mount_point);
    }
    return points;
}

}  // namespace wbt
