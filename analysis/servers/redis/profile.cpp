// Redis and Valkey. The main thread serves the clients; a forked child saves, and bio_* threads sync.
#include "analysis/base/scanner.h"
#include "analysis/servers/redis/log.h"
#include "analysis/servers/setting.h"

namespace wbt::redis {
namespace {

class Redis : public Profile {
  public:
    Redis()
        : Profile({.name = "redis",
                   .title = "Redis",
                   .programs = "redis-server valkey-server",
                   .public_programs = "redis-server valkey-server bio_aof_fsync bio_aof bio_close_file",
                   .public_files = "redis valkey appendonlydir dump.rdb",
                   .public_values = "always everysec"}) {}

    Role role_of(const Server& server, const Doer& doer) const override {
        if (!lists(programs, doer.process.comm)) return {};
        const std::string_view role = doer.process.role, file = doer.file();
        if (doer.thread.starts_with("bio_"))
            return {.job = Job::other,
                    .work = contains(file, ".aof") ? "AOF sync" : "",
                    .follows_the_load = true};
        const bool is_main = server.pid == doer.process.pid;
        if (role == "AOF rewriter" || (file.starts_with("temp-rewriteaof") && !is_main))
            return {Job::other, "AOF rewrite"};
        // A replica receives its primary's data as temp-TIME.PID.rdb.
        const bool is_temporary =
            file.starts_with("temp-") && file.ends_with(".rdb") && std::ranges::count(file, '.') == 1;
        if (is_temporary && is_main) return {Job::blocking, "foreground save"};
        return role == "RDB saver" || is_temporary ? Role{Job::other, "background save"} : Role{Job::clients};
    }

    std::vector<Advice> advise(const Server& server, const Report&, const Suspect& suspect) const override {
        if (!suspect.is_writeout()) return {};
        if (suspect.work == "foreground save") {
            return {suspect.advise({"redis.bgsave", "use BGSAVE in place of SAVE", "BGSAVE",
                                    "the child can need as much memory again"},
                                   "SAVE runs in the thread that serves the clients")};
        }
        if (suspect.work != "AOF rewrite" && suspect.work != "background save") return {};
        // CONFIG SET and the command line leave no mark in a file, so the size of the bursts decides. The
        // steps are of 4 MiB, and of 32 MiB before version 7. Only they use sync_file_range.
        const std::uint64_t step =
            (leading_number<int>(server.version) / 7 > 0 || server.version.empty() ? 4 : 32) * mib;
        if (suspect.is(Cause::app_flush, Detail::sync_file_range) || suspect.burst < 3 * step) return {};
        const std::string change = suspect.work == "AOF rewrite" ? "aof-rewrite-incremental-fsync yes"
                                                                 : "rdb-save-incremental-fsync yes";
        return {suspect.advise(
            {"redis.incremental_fsync",
             server.pid ? fmt::format("{}, on {}[{}]", change, suspect.comm(), *server.pid) : change,
             "CONFIG SET " + change, "a save takes a little longer; CONFIG REWRITE keeps it"},
            fmt::format("one call waited for {} of it", format_bytes(suspect.burst)))};
    }

    std::unique_ptr<NoticeReader> notice_reader() const override { return read_notices(); }
    std::vector<Advice> advise_without_trace(const Report& of) const override { return advise_from_log(of); }
};

}  // namespace

const Profile& profile() {
    static const Redis redis;
    return redis;
}

}  // namespace wbt::redis
