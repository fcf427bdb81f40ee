// MongoDB with WiredTiger.
#include "analysis/base/scanner.h"
#include "analysis/servers/mongodb/log.h"
#include "analysis/servers/setting.h"

namespace wbt::mongodb {
namespace {

class MongoDb : public Profile {
  public:
    MongoDb()
        : Profile({.name = "mongodb",
                   .title = "MongoDB",
                   .programs = "mongod",
                   .public_programs = "mongod JournalFlusher Checkpointer",
                   .public_files = "mongodb journal WiredTiger.wt"}) {}

    Role role_of(const Server&, const Doer& doer) const override {
        if (!lists(programs, doer.process.comm)) return {};
        if (doer.thread.ends_with("eckpointer") || doer.thread.starts_with("WTCheck"))
            return {.job = Job::other, .work = "checkpoint", .follows_the_load = true};
        if (doer.thread.starts_with("conn")) return {.job = Job::clients, .idles_on_socket = true};
        if (!doer.file().starts_with("WiredTigerLog."))
            return {doer.thread.empty() ? Job::clients : Job::other};
        // It syncs whether or not a client waits for that. One that does is woken by it.
        return {.job = doer.thread.empty() ? Job::clients : Job::other,
                .work = "journal flush",
                .is_helper = true,
                .follows_the_load = true};
    }

    std::vector<Advice> advise(const Server& server, const Report&, const Suspect& suspect) const override {
        const Setting period(server, "syncdelay", "60");
        if (suspect.work != "checkpoint" || !suspect.is_writeout() || period.number() < 2) return {};
        const double shorter = std::max(std::floor(period.number().value_or(60) / 6), 1.0);
        return {suspect.advise(
            {"mongodb.syncdelay", fmt::format("syncdelay={}, for smaller checkpoints", shorter),
             fmt::format("db.adminCommand({{setParameter: 1, syncdelay: {}}})", shorter),
             "pages that change often are written more often; storage.syncPeriodSecs keeps it"},
            period.cited())};
    }

    std::unique_ptr<NoticeReader> notice_reader() const override { return read_notices(); }
};

}  // namespace

const Profile& profile() {
    static const MongoDb mongodb;
    return mongodb;
}

}  // namespace wbt::mongodb
