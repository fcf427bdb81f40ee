// The load driver, which stands in for a server. Its settings are the options of `wbtrace run`.
#include "analysis/servers/profile.h"

namespace wbt::driver {
namespace {

std::string option(const Server& server, const char* name) {
    const auto found = server.settings.find(name);
    return found == server.settings.end() ? "" : found->second;
}

class Driver : public Profile {
  public:
    Driver()
        : Profile(
              {.name = "load",
               .is_sole = true,
               .public_programs = "wbt-checkpoint wbt-clients wbt-writer",
               .public_values =
                   "wbt-clients random sequential in-place new-files wal data all none recycled "
                   "zeroed fallocated appended postgres rocksdb rocksdb-strict bounded adaptive dontcache "
                   "auto default etcd bulk-load rewrite wait_before write wait_after"}) {}

    Role role_of(const Server& server, const Doer& doer) const override {
        if (server.settings.empty() || !doer.process.comm.starts_with("wbt-")) return {};
        if (doer.process.comm == "wbt-writer") return {Job::other};
        return {doer.process.comm == option(server, "comm") ? Job::clients : Job::checkpoints};
    }

    bool is_log(const Server& server, std::string_view path) const override {
        return !server.settings.empty() && path.substr(path.rfind('/') + 1).starts_with("wal-");
    }

    std::vector<Advice> advise(const Server& server, const Report&, const Suspect& suspect) const override {
        if (!suspect.is(Cause::kernel_writeback) && !suspect.is(Cause::app_flush)) return {};
        const Job job = role_of(server, Doer::of(*suspect.origin)).job;
        const std::string pacing = option(server, "pacing");
        if (job != Job::checkpoints || suspect.own() || pacing == "adaptive" || pacing == "bounded")
            return {};
        return {removing(suspect.advise(
            {"driver.pacing", "--pacing bounded", "--pacing bounded", "checkpoints take longer"},
            "the run had --pacing " + pacing))};
    }

    CheckpointHabits checkpoint_habits(const Server& server) const override {
        return {.makes_new_files = option(server, "data-layout") == "new-files"};
    }
};

}  // namespace

const Profile& profile() {
    static const Driver driver;
    return driver;
}

}  // namespace wbt::driver
