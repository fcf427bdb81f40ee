#include "userspace/sys/mount_tree.h"

#include <gmock/gmock.h>

namespace wbt {
namespace {

using testing::ElementsAre;

// /run comes before its parent, as after a switch from the initramfs.
const MountTree tree(
    "20 21 0:20 / /run rw - tmpfs tmpfs rw\n"
    "21 1 8:1 / / rw - ext4 /dev/sda1 rw\n"
    "22 21 8:2 / /srv/db/old/wal rw - ext4 /dev/sda2 rw\n"
    "23 21 8:3 / /srv/db/old rw - xfs /dev/sda3 rw\n"
    "24 21 0:40 / /srv/db/wal rw - nfs4 filer:/wal rw\n"
    "25 24 8:4 / /srv/db/wal rw - ext4 /dev/sda4 rw\n"
    "26 24 8:5 / /srv/db/wal/hidden rw - ext4 /dev/sda5 rw\n"
    "27 25 8:6 / /srv/db/wal/shown rw - ext4 /dev/sda6 rw\n"
    "28 21 0:41 / /srv/db/backup rw - fuse.sshfs vault: rw\n"
    "29 28 8:7 / /srv/db/backup/disk rw - ext4 /dev/sda7 rw\n"
    "30 21 8:8 / /srv/db-2 rw - ext4 /dev/sda8 rw\n");

std::vector<std::uint64_t> ids_beneath(std::string_view path) {
    std::vector<std::uint64_t> ids;
    for (const Mount* mount : tree.beneath(*tree.holding(path), path)) ids.push_back(mount->id);
    return ids;
}

TEST(MountTreeTest, APathLeadsToTheMountThatIsOnTop) {
    EXPECT_EQ(tree.holding("/run/lock")->id, 20U);
    EXPECT_EQ(tree.holding("/srv/db")->id, 21U);
    EXPECT_EQ(tree.holding("/srv/db/old/wal/1")->id, 23U);
    EXPECT_EQ(tree.holding("/srv/db/wal/hidden")->id, 25U);
    EXPECT_EQ(MountTree("").holding("/"), nullptr);
}

TEST(MountTreeTest, FindsTheNewMountsWhoseDataIsNotTraced) {
    const std::string old =
        "21 1 8:1 / / rw - ext4 /dev/sda1 rw\n22 21 0:40 / /srv/nfs rw - nfs4 filer:/ rw\n";
    const MountTree now(old +
                        "23 21 8:2 / /srv/new rw - ext4 /dev/sda2 rw\n"
                        "24 21 8:1 /home /srv/bound rw - ext4 /dev/sda1 rw\n"
                        "25 21 0:41 / /srv/secrets rw - tmpfs tmpfs rw\n"
                        "26 21 0:42 / /srv/container rw - overlay overlay rw,lowerdir=/a,upperdir=/b\n"
                        "27 21 8:3 / /mnt rw - ext4 /dev/sda3 rw\n");
    const std::array traced{now.holding("/")->superblock};
    EXPECT_THAT(now.untraced_since(MountTree(old), "/srv", traced), ElementsAre("/srv/new"));
    EXPECT_THAT(now.untraced_since(MountTree(old), "/mnt/covered", traced), ElementsAre("/mnt"));
}

TEST(MountTreeTest, LeavesOutWhatIsCoveredOrLiesOnAServedMount) {
    EXPECT_THAT(ids_beneath("/srv/db"), ElementsAre(28, 23, 25, 27));
    EXPECT_THAT(ids_beneath("/srv/db/wal"), ElementsAre(27));
    EXPECT_THAT(ids_beneath("/"), ElementsAre(20, 30, 28, 23, 25, 27));
}

TEST(MountTreeTest, InAContainerAnUpperDirectoryIsReachedThroughTheHostsRoot) {
    const MountTree container(
        "50 1 0:50 / / ro - overlay overlay rw,upperdir=/var/lib/1/fs\n"
        "51 50 8:1 / /host ro - ext4 /dev/sda1 rw\n"
        "52 51 0:20 / /host/run rw - tmpfs tmpfs rw\n"
        "53 52 0:51 / /host/run/2/rootfs rw - overlay overlay rw,upperdir=/var/lib/2/fs\n");
    const Mount& neighbour = *container.holding("/host/run/2/rootfs");
    EXPECT_EQ(container.upper_directory(neighbour), "/host/var/lib/2/fs");
    EXPECT_EQ(tree.upper_directory(neighbour), "/var/lib/2/fs");
}

TEST(MountTreeTest, AnUnknownTypeMayHoldData) {
    for (const char* type : {"zfs", "nfs4", "fuse.sshfs", "newfs"})
        EXPECT_TRUE(may_hold_data({.type = type})) << type;
    for (const char* type : {"proc", "tmpfs", "squashfs", "fuse.lxcfs"})
        EXPECT_FALSE(may_hold_data({.type = type})) << type;
}

}  // namespace
}  // namespace wbt
