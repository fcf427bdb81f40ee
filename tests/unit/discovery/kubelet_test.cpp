#include "userspace/servers/kubelet.h"

#include "tests/unit/discovery/folder.h"

namespace wbt {
namespace {

class KubeletLogs : public Folder {
  protected:
    static std::string id(char digit) { return std::string(64, digit); }

    static std::string named(const PodNames& names, const std::string& cgroup) {
        Process process;
        process.cgroup = cgroup;
        names.name(process);
        return std::string(process.pod) + " " + std::string(process.container_name);
    }
};

TEST_F(KubeletLogs, AContainerIsKnownByItsIdAndElseByItsPod) {
    write("pods/shop_db-0_11-22/main-db/0.log");
    write("pods/shop_db-0_11-22/backup/0.log");
    write("pods/kube-system_etcd-node1_33/etcd/0.log");
    write("containers/db-0_shop_main-db-" + id('a') + ".log");
    const PodNames names = PodNames::listed_in(root);
    EXPECT_EQ(named(names, "/kubepods/pod11-22/" + id('a')), "shop/db-0 main-db");
    EXPECT_EQ(named(names, "/kubepods/pod11-22/" + id('b')), "shop/db-0 ");
    EXPECT_EQ(named(names, "/kubepods/burstable/pod33/" + id('c')), "kube-system/etcd-node1 etcd");
}

TEST_F(KubeletLogs, WhatIsInNoPodGetsNoName) {
    for (const char* odd : {"pods/a_b_/c/0.log", "pods/lost+found/x", "pods/a_b_c_d/x", "containers/a_b_c-",
                            "containers/a_b_c", "containers/__"})
        write(odd);
    const PodNames names = PodNames::listed_in(root);
    for (const std::string& cgroup : {std::string("/"), "/docker/" + id('a'), "/kubepods/pod99/" + id('a')})
        EXPECT_EQ(named(names, cgroup), " ") << cgroup;
    EXPECT_EQ(named(PodNames::listed_in(root / "missing"), "/kubepods/pod99"), " ");
}

TEST_F(KubeletLogs, APodKeepsItsNameAfterItHasGone) {
    write("pods/batch_dump_44/dump/0.log");
    const PodNames earlier = PodNames::listed_in(root);
    std::filesystem::remove_all(root / "pods");
    PodNames names = PodNames::listed_in(root);
    EXPECT_EQ(named(names, "/kubepods/pod44"), " ");
    names.remember(earlier);
    EXPECT_EQ(named(names, "/kubepods/pod44"), "batch/dump dump");
}

}  // namespace
}  // namespace wbt
