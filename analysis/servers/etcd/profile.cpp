// etcd, also inside k3s. Go moves work between threads, so only files tell it apart.
#include "analysis/base/scanner.h"
#include "analysis/servers/etcd/log.h"
#include "analysis/servers/setting.h"

namespace wbt::etcd {
namespace {

class Etcd : public Profile {
  public:
    Etcd()
        : Profile({.name = "etcd",
                   .title = "etcd",
                   .programs = "etcd k3s k3s-server",
                   .public_programs = "etcd etcdctl",
                   .public_files = "etcd member snap wal db"}) {}

    Role role_of(const Server&, const Doer& doer) const override {
        if (doer.process.comm == "etcdctl" && doer.file().ends_with(".part")) return {Job::other, "snapshot"};
        if (!lists(programs, doer.process.comm)) return {};
        if (contains(doer.path, "/member/wal/")) return {.job = Job::clients, .follows_the_load = true};
        if (!contains(doer.path, "/member/snap/")) return {};
        // It holds the locks that every read and write of a key needs.
        if (doer.file().starts_with("db.tmp")) return {Job::blocking, "defrag"};
        if (doer.file() != "db") return {Job::other, "snapshot"};
        return {.job = Job::clients, .work = "backend commit", .follows_the_load = true};
    }

    std::vector<Advice> advise(const Server& server, const Report&, const Suspect& suspect) const override {
        if (suspect.work == "defrag") {
            const Setting size(server, "db_size", "0");
            return {removing(suspect.advise(
                {"etcd.defrag", "defrag one member at a time, a follower that no client uses meanwhile",
                 "etcdctl --endpoints=FOLLOWER defrag",
                 "the cluster has one member less meanwhile; a lone member can only wait for quiet hours"},
                size.is_off() ? ""
                              : "it rewrites a database of " +
                                    format_bytes(static_cast<std::uint64_t>(size.bytes().value_or(0)))))};
        }
        if (suspect.comm() != "etcdctl") return {};
        return {
            removing(suspect.advise({"etcd.snapshot", "save the snapshot to another disk",
                                     "etcdctl snapshot save /OTHER_DISK/snapshot.db", "the space there"}))};
    }

    std::unique_ptr<NoticeReader> notice_reader() const override { return read_notices(); }
};

}  // namespace

const Profile& profile() {
    static const Etcd etcd;
    return etcd;
}

}  // namespace wbt::etcd
