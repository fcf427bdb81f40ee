// Advice on PostgreSQL's settings and jobs.
#include <algorithm>

#include "analysis/base/scanner.h"
#include "analysis/servers/postgres/profile.h"
#include "analysis/servers/setting.h"

namespace wbt::postgres {

std::string alter_system(std::string_view name, std::string_view value) {
    return fmt::format("ALTER SYSTEM SET {} = '{}'; SELECT pg_reload_conf();", name, value);
}

namespace {

// The server as one session has it.
Server for_session(const Server& server, const TaskRef& task) {
    Server seen{.settings = server.settings, .settings_known = server.settings_known};
    if (!task) return seen;
    for (const auto& [name, value] : task->session.settings) seen.settings[name] = value;
    return seen;
}

// Its first two words, in lower case.
std::string command_of(const TaskRef& task) {
    const std::string start = task ? to_lower(task->session.query.substr(0, 64)) : "";
    const auto words = split(start, ' ');
    return words.size() < 2 ? start : fmt::format("{} {}", words[0], words[1]);
}

// The checkpoints that started for a reason, among those that did harm.
std::size_t count_started_by(const Report& report, std::string_view reason) {
    constexpr double least_stall_ms = 10;
    return std::ranges::count_if(report.checkpoints, [&](const Checkpoint& checkpoint) {
        return checkpoint.commit_stall_ms > least_stall_ms && lists(checkpoint.reason, reason);
    });
}

// Null when no traced one holds it.
const FileSystem* file_system_of(const Metadata& metadata, std::string_view path) {
    const FileSystem* deepest = nullptr;
    for (const FileSystem& system : metadata.file_systems) {
        if (is_within(path, system.mount_point) &&
            (!deepest || system.mount_point.size() > deepest->mount_point.size()))
            deepest = &system;
    }
    return deepest;
}

class Rules {
  public:
    Rules(const Server& server, const Report& report, const Suspect& suspect)
        : server_(server),
          session_(for_session(server, suspect.origin->task)),
          report_(report),
          suspect_(suspect),
          file_(profile().file_at(server, suspect.origin->path).value_or(ServerFile{})),
          version_(number_in<double>(server.version).value_or(0)),
          command_(command_of(suspect.origin->task)) {}

    std::vector<Advice> apply() && {
        if (suspect_.work == "base backup") {
            on_base_backup();
        } else if (server_.settings_known && version_ > 0 && !suspect_.role().empty()) {
            if (file_.kind == "WAL") on_log();
            if (file_.kind != "WAL" && suspect_.is_writeout()) on_data();
            if (command_.starts_with("vacuum") && suspect_.is_traffic()) on_vacuum();
        }
        if (advice_.empty()) on_shared_disk();
        return std::move(advice_);
    }

  private:
    Setting setting(std::string name, std::string_view standard) const {
        return {session_, std::move(name), standard};
    }

    bool is_of_login(const Setting& one) const {
        return suspect_.origin->task && suspect_.origin->task->session.settings.contains(one.name());
    }

    // A setting that is for one job goes into that job's session.
    void change(const char* rule, const Setting& one, std::string_view value, const char* price,
                const std::string& grounds = "", bool for_job = false) {
        const std::string line = for_job ? fmt::format("SET {} = '{}';", one.name(), value)
                                 : is_of_login(one)
                                     ? fmt::format("ALTER ROLE THAT_ROLE SET {} = '{}';", one.name(), value)
                                     : alter_system(one.name(), value);
        advice_.push_back(
            suspect_.advise({rule,
                             fmt::format("{}={}{}", one.name(), value,
                                         for_job            ? ", in that job, before its statement"
                                         : is_of_login(one) ? ", with ALTER ROLE or ALTER DATABASE"
                                                            : ""),
                             line, price},
                            grounds + one.cited() + (is_of_login(one) ? " for that role or database" : "")));
    }

    void on_base_backup() {
        if (!suspect_.is_traffic()) return;
        if (suspect_.role().empty()) {
            return advice_.push_back(removing(
                suspect_.advise({"postgres.backup_elsewhere", "write the base backup to another disk",
                                 "pg_basebackup ... -D /OTHER_DISK/pgdata", "the space there"})));
        }
        const std::uint64_t rate = job_mib_per_s(report_);
        advice_.push_back(suspect_.advise(
            {"postgres.backup_rate", fmt::format("limit the base backup to {} MiB/s", rate),
             fmt::format("pg_basebackup ... --max-rate={}M", rate), "it takes about twice as long"}));
    }

    void on_vacuum() {
        const Setting delay = setting("vacuum_cost_delay", "0");
        if (delay.is_off())
            change("postgres.vacuum_cost_delay", delay, "10ms", "VACUUM takes several times as long", "",
                   true);
    }

    void on_data() {
        const std::string_view role = suspect_.role();
        if (file_.kind == "temporary file") {
            on_spill();
        } else if (role == "checkpointer") {
            on_checkpointer();
        } else if (suspect_.is(Cause::kernel_writeback) && role == "backend" && !writes_log_in_bulk()) {
            flush_as_it_writes("postgres.backend_flush_after", "0", "a backend waits for its own writes");
        }
    }

    // Then the disk is busy all along, and pacing the data only puts more in the commits' way.
    bool writes_log_in_bulk() const {
        return std::ranges::any_of(report_.blame, [&](const Part& part) {
            return part.origin->has_producer() &&
                   is_same_process(part.origin->dirtier, *suspect_.origin->process) &&
                   part.ms > suspect_.ms / 20;
        });
    }

    void on_spill() {
        // Only the statement tells which of the two limits a sort had.
        if (command_.empty()) return;
        const bool maintains = command_ == "create index" || command_ == "create unique" ||
                               command_ == "alter table" ||
                               lists("reindex vacuum cluster", command_.substr(0, command_.find(' ')));
        const Setting memory =
            maintains ? setting("maintenance_work_mem", "64MB") : setting("work_mem", "4MB");
        const double bytes = std::max<double>(4 * memory.bytes(kib).value_or(0), maintains ? gib : 256 * mib);
        change(maintains ? "postgres.maintenance_work_mem" : "postgres.work_mem", memory,
               fmt::format("{:.0f}MB", bytes / mib),
               "that much memory, and it helps only if the sort then fits",
               "these were temporary files, and ", true);
    }

    // These settings came with 9.6, and fsync=off turns them off too.
    void flush_as_it_writes(const char* rule, std::string_view standard, const char* price) {
        const Setting flush_after = setting(std::string(rule).substr(sizeof "postgres"), standard);
        if (version_ >= 9.6 && flush_after.is_off() && !setting("fsync", "on").is_off())
            change(rule, flush_after, "256kB", price);
    }

    void on_checkpointer() {
        if (suspect_.origin->detail != Detail::sync_file_range) {
            flush_as_it_writes("postgres.checkpoint_flush_after", "256kB",
                               "pages that change often are written more often");
            if (!advice_.empty()) advice_.back().pace = pace_over(std::nullopt);
            // The final fsync also writes what backends left dirty.
            if (advice_.empty() && suspect_.is(Cause::app_flush))
                flush_as_it_writes("postgres.backend_flush_after", "0", "a backend waits for its own writes");
        }
        const std::size_t all = report_.checkpoints.size();
        const CheckpointHabits habits = profile().checkpoint_habits(server_);
        const bool is_paced = habits.flush_after != 0;
        if (const std::size_t count =
                count_started_by(report_, "immediate") + count_started_by(report_, "fast")) {
            advice_.push_back(suspect_.advise(
                {"postgres.spread_checkpoint",
                 "avoid immediate checkpoints under load: no CHECKPOINT, and --checkpoint=spread for backups",
                 "", "the job waits for a whole checkpoint"},
                fmt::format("{} of {} checkpoints wrote flat out{}", count, all,
                            is_paced ? "" : ", and pacing alone does little for those")));
            if (is_paced)
                advice_.back().pace = pace_over(habits.completion_target * to_seconds(habits.timer));
            if (count == all) return;
        }
        const Setting max_size = setting("max_wal_size", "1GB");
        const std::size_t early = count_started_by(report_, "wal") + count_started_by(report_, "xlog");
        if (const auto bytes = max_size.bytes(version_ < 10 ? 16 * mib : mib);
            bytes && early > 0 && version_ >= 9.5) {
            change("postgres.max_wal_size", max_size,
                   fmt::format("{:.0f}MB", std::max<double>(4 * *bytes, gib) / mib),
                   "disk space, and a longer recovery after a crash",
                   fmt::format("{} of {} checkpoints started early because ", early, all));
        }
        const Setting target = setting("checkpoint_completion_target", version_ < 14 ? "0.5" : "0.9");
        if (target.number().value_or(1) >= 0.8) return;
        change("postgres.checkpoint_completion_target", target, "0.9", "more WAL is kept");
        if (is_paced && early == 0) advice_.back().pace = pace_over(0.9 * to_seconds(habits.timer));
    }

    // Of the worst checkpoint, if it were paced and spread over that time, or else over its own. It starts up
    // to a second behind its schedule, and catches up at once. What others left dirty stays for its fsync.
    std::optional<Pace> pace_over(std::optional<double> seconds) const {
        constexpr double likely_head_start_s = 0.55;
        const auto worst = std::ranges::max_element(report_.checkpoints, {}, &Checkpoint::commit_stall_ms);
        if (worst == report_.checkpoints.end() || !worst->bytes || !worst->knows_write) return {};
        if (!seconds && worst->write_s < 1) return {};
        const auto own = static_cast<double>(*worst->bytes);
        const double rate = own / std::max(seconds.value_or(worst->write_s + 0.5), 0.001);
        const auto sent = static_cast<double>(worst->fsync_bytes + worst->range_sync_bytes);
        return Pace{rate, std::max({rate * likely_head_start_s, sent - own, 1.0})};
    }

    void on_log() {
        const Setting zero = setting("wal_init_zero", "on");
        if (profile().is_spare_log(file_.name) && version_ >= 12 && !zero.is_off())
            change("postgres.wal_init_zero", zero, "off",
                   "until a segment is recycled, each commit in it also waits for the journal",
                   "it filled new WAL segments, and ");
    }

    // The last resort, for the server's own data.
    void on_shared_disk() {
        if (!suspect_.is_traffic() || file_.kind == "WAL" || suspect_.role() != "checkpointer" ||
            suspect_.delayed_log_ms < suspect_.ms / 10)
            return;
        const std::string folder = version_ < 10 ? "pg_xlog" : "pg_wal";
        const std::string& data = server_.data_directory;
        const FileSystem* of_data = file_system_of(report_.metadata, data);
        const FileSystem* of_log =
            file_system_of(report_.metadata, server_.links.contains(folder) ? server_.links.at(folder)
                                                                            : PathText(data + '/' + folder));
        if (data.empty() || !of_data || !of_log || (of_data->disks & of_log->disks) == 0) return;
        advice_.push_back(removing(
            suspect_.advise({"postgres.move_wal", fmt::format("move {} to a disk of its own", folder),
                             fmt::format("mv {0} /OTHER_DISK/ && ln -s /OTHER_DISK/{1} {0}",
                                         shell_quoted(data + '/' + folder), folder),
                             "a disk, and the server must be stopped for it"},
                            fmt::format("commits waited at least {} for it, as the WAL is on {} too",
                                        format_ms(suspect_.delayed_log_ms), of_log->source))));
    }

    const Server& server_;
    const Server session_;
    const Report& report_;
    const Suspect& suspect_;
    ServerFile file_;
    double version_;
    std::string command_;
    std::vector<Advice> advice_;
};

}  // namespace

std::vector<Advice> Postgres::advise(const Server& server, const Report& report,
                                     const Suspect& suspect) const {
    return Rules(server, report, suspect).apply();
}

}  // namespace wbt::postgres
