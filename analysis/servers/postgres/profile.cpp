// PostgreSQL's processes, and what each is there for.
#include "analysis/servers/postgres/profile.h"

#include "analysis/base/scanner.h"
#include "analysis/base/text.h"
#include "analysis/servers/setting.h"

namespace wbt::postgres {
namespace {

// Titles up to version 10 are "writer process", "wal writer process" and so on.
constexpr auto roles_by_title = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"checkpointer", "checkpointer"},
    {"background writer", "background writer"},
    {"writer process", "background writer"},
    {"walwriter", "WAL writer"},
    {"wal writer", "WAL writer"},
    {"autovacuum", "autovacuum"},
    {"parallel worker", "backend"},
    {"startup", "startup"},
    {"walreceiver", "WAL receiver"},
    {"wal receiver", "WAL receiver"},
    {"archiver", "archiver"},
    {"logger", "logger"},
    {"stats collector", "statistics collector"},
    {"io worker", "I/O worker"},
});

}  // namespace

const Profile& profile() {
    static const Postgres postgres;
    return postgres;
}

Postgres::Postgres()
    : Profile({.name = "postgres",
               .title = "PostgreSQL",
               .programs = "postgres postmaster",
               .record_option = "--postgres DATADIR",
               .load_tool = "pgbench",
               .is_sole = true,
               .public_programs = "postgres postmaster psql pg_dump pg_restore pg_basebackup pg_receivewal "
                                  "pg_test_fsync pgbackrest",
               .public_files = "postgresql pgsql pgdata postgresql.service postgresql.conf postmaster.pid "
                               "pg_control pg_filenode.map pg_internal.init pg_stat pg_stat_tmp pg_replslot "
                               "archive_status members offsets snapshots mappings replorigin_checkpoint",
               .public_values = "try local remote_write remote_apply minimal replica logical pglz lz4 zstd "
                                "sync worker io_uring time wal xlog immediate fast force wait shutdown "
                                "end-of-recovery flush-all flush-unlogged",
               .numbered_folders =
                   "base global pg_wal pg_xlog pg_xact pg_clog pg_multixact pg_subtrans pg_commit_ts "
                   "pg_tblspc pg_twophase pg_serial pg_notify pg_logical pgsql_tmp PG_"}) {}

std::string role_in_title(std::string_view title) {
    constexpr std::string_view program = "postgres: ";
    if (!title.starts_with(program)) return {};
    title.remove_prefix(program.size());
    // cluster_name, and "bgworker" up to version 10.
    if (const std::size_t colon = title.rfind(": "); colon != std::string_view::npos)
        title.remove_prefix(colon + 2);
    if (title.starts_with("walsender") || title.starts_with("wal sender")) return "WAL sender";
    // "USER DATABASE HOST ACTIVITY" is tested first, since a user can be called "checkpointer".
    const auto is_host = [](std::string_view word) {
        return word == "[local]" ||
               (word.ends_with(')') && !word.starts_with('(') && word.find('(') != std::string_view::npos);
    };
    if (std::ranges::any_of(split(title, ' '), is_host)) return "backend";
    for (const auto& [start, role] : roles_by_title) {
        if (title.starts_with(start)) return std::string(role);
    }
    return "background worker";
}

Role Postgres::role_of(const Server& server, const Doer& doer) const {
    const std::string_view role = doer.process.role;
    const bool sends_files =
        role == "WAL sender" && !doer.path.empty() && !is_log(server, doer.path) && doer.how == Detail::read;
    if (doer.process.comm == "pg_basebackup" || sends_files) return {Job::other, "base backup"};
    if (role == "backend") return {.job = Job::clients, .is_crowd = true};
    if (role == "WAL writer" || role == "I/O worker")
        return {.job = Job::clients, .is_helper = true, .follows_the_load = true};
    if (role == "startup" || role == "WAL receiver") return {Job::replay};
    if (role == "checkpointer")
        return {.job = Job::checkpoints, .work = "checkpoint", .flushes_routinely = true};
    if (role == "postmaster" || role == "WAL sender" || role == "background worker" ||
        std::ranges::any_of(roles_by_title, [&](const auto& known) { return known.second == role; }))
        return {.job = Job::other,
                .flushes_routinely = role == "background writer",
                .follows_the_load = role == "background writer"};
    if (!lists(programs, doer.process.comm)) return {};
    if (server.data_directory.empty()) return {Job::unknown};
    // Only a backend ends so soon that the recorder cannot read its title.
    return {file_at(server, doer.path) ? Job::clients : Job::outsider};
}

// IsCheckpointOnSchedule takes the time now to the microsecond, and the start to the second.
CheckpointHabits Postgres::checkpoint_habits(const Server& server) const {
    const bool is_recent = number_in<double>(server.version).value_or(14) >= 14;
    return {
        .timer = parse_duration(Setting(server, "checkpoint_timeout", "5min").text()).value_or(0),
        .completion_target =
            Setting(server, "checkpoint_completion_target", is_recent ? "0.9" : "0.5").number().value_or(0),
        .counts_whole_seconds = true,
        .flush_after = static_cast<std::uint64_t>(std::clamp<double>(
            Setting(server, "checkpoint_flush_after", "256kB").bytes(8 * kib).value_or(0), 0, gib)),
        .log_limit = static_cast<std::uint64_t>(std::clamp<double>(
            Setting(server, "max_wal_size", "1GB").bytes(mib).value_or(0), 0, 1024 * gib))};
}

bool Postgres::is_spare_log(std::string_view path) const {
    return path.substr(path.rfind('/') + 1).starts_with("xlogtemp.");
}

// WALWriteLock is held in XLogWrite, which writes and syncs segments. When none is ready it fills a new one,
// renames it and syncs the folder. The checkpointer prepares and recycles segments too, without the lock.
bool Postgres::holds_log_lock(const Server& server, const Site& site) const {
    using enum CallName;
    if (site.call != write && site.call != fdatasync && site.call != fsync && site.call != rename)
        return false;
    const std::string_view role = site.process->role;
    if (!is_log(server, site.path) || role_of(server, Doer::of(site)).job == Job::outsider) return false;
    if (role == "archiver" || role == "WAL receiver" || role == "startup" || role == "postmaster")
        return false;
    const std::string_view path = site.path;
    const std::string_view file = path.substr(path.rfind('/') + 1);
    const bool is_folder = !is_log(server, path.substr(0, path.rfind('/')));
    if (is_folder || is_spare_log(path)) return role != "checkpointer" && role != "WAL sender";
    if (file.size() != 24 || !made_of(file, "0123456789ABCDEF")) return false;
    const auto method = server.settings.find("wal_sync_method");
    return site.call != fsync || role != "checkpointer" ||
           (method != server.settings.end() && method->second == "fsync");
}

}  // namespace wbt::postgres
