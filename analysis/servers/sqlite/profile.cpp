// SQLite, in whatever program embeds it. Its `data_directory` is the database's file.
#include "analysis/servers/profile.h"
#include "analysis/base/scanner.h"
#include "analysis/servers/setting.h"

namespace wbt::sqlite {
namespace {

class Sqlite : public Profile {
  public:
    Sqlite()
        : Profile({.name = "sqlite",
                   .title = "SQLite",
                   .public_programs = "sqlite3",
                   .public_values = "wal rollback"}) {}

    bool holds(const Server& server, std::string_view path) const override {
        if (!path.starts_with(server.data_directory)) return false;
        path.remove_prefix(server.data_directory.size());
        return path.empty() || path == "-wal" || path == "-journal";
    }

    Role role_of(const Server& server, const Doer& doer) const override {
        if (server.data_directory.empty()) return {};
        const bool has_wal = Setting(server, "journal_mode", "rollback").text() == "wal";
        const bool is_database = doer.path == server.data_directory;
        if (doer.how == Detail::read || doer.how == Detail::page_fault) return {Job::clients};
        if (has_wal && is_database)
            return {.job = Job::clients, .work = "checkpoint", .is_chore = true, .follows_the_load = true};
        return {.job = Job::clients, .work = "transaction", .holds_polled_lock = true};
    }

    std::vector<Advice> advise(const Server& server, const Report&, const Suspect& suspect) const override {
        if (!suspect.is_writeout()) return {};
        if (suspect.work == "transaction") {
            return {suspect.advise({"sqlite.batches",
                                    "split the large transaction into short ones, with pauses between", "",
                                    "it takes longer, and is no longer atomic"})};
        }
        // The setting belongs to a connection, and is in no file. It is 1,000 pages unless the program sets
        // it.
        constexpr std::uint64_t goal = 512 * kib;
        const auto page = static_cast<std::uint64_t>(
            std::max(Setting(server, "page_size", "4096").bytes().value_or(0), 512.0));
        if (suspect.work != "checkpoint" || (suspect.burst > 0 && suspect.burst < 4 * goal)) return {};
        const std::uint64_t pages = std::max<std::uint64_t>(goal / page, 1);
        return {suspect.advise(
            {"sqlite.autocheckpoint", fmt::format("wal_autocheckpoint={}, in each connection", pages),
             fmt::format("PRAGMA wal_autocheckpoint = {};", pages),
             "more checkpoints, each with two syncs; a long read still lets the WAL grow"})};
    }
};

}  // namespace

const Profile& profile() {
    static const Sqlite sqlite;
    return sqlite;
}

}  // namespace wbt::sqlite
