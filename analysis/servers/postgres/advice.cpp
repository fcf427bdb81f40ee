// Advice on PostgreSQL's settings, which only `record --postgres` records.
#include <fmt/core.h>

#include <algorithm>

#include "analysis/base/text.h"
#include "analysis/servers/postgres/profile.h"

namespace wbt::postgres {
namespace {

// One of the server's settings, as it is for a session. The trace holds only those that are set.
class Setting {
  public:
    Setting(const Server& server, const TaskRef& task, std::string name, std::string_view standard)
        : name_(std::move(name)),
          for_login_(task && task->session.settings.contains(name_)),
          given_(for_login_ || server.settings.contains(name_)),
          text_(for_login_ ? task->session.settings.at(name_)
                : given_   ? server.settings.at(name_)
                           : standard) {}

    const std::string& text() const { return text_; }
    std::optional<double> number() const { return number_in<double>(text_); }

    // `unit` is what a bare number counts.
    std::optional<double> bytes(std::uint64_t unit) const {
        if (const auto count = number()) return *count * static_cast<double>(unit);
        const auto size = parse_size(text_);
        return size ? std::optional(static_cast<double>(*size)) : std::nullopt;
    }

    bool is_off() const {
        const std::string word = to_lower(text_);
        return word == "off" || word == "false" || word == "no" || bytes(1) == 0.0;
    }

    std::string change_to(std::string_view value) const {
        return fmt::format("{}={}{}", name_, value, for_login_ ? ", with ALTER ROLE or ALTER DATABASE" : "");
    }
    std::string cited() const {
        return fmt::format("{} is {}{}", name_, text_,
                           for_login_ ? " for that role or database"
                           : given_   ? ""
                                      : ", the default");
    }

  private:
    std::string name_;
    bool for_login_, given_;
    std::string text_;
};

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
          report_(report),
          suspect_(suspect),
          file_(profile().file_at(server, suspect.origin->path).value_or(ServerFile{})),
          version_(number_in<double>(server.version).value_or(0)) {}

    std::vector<Advice> apply() && {
        if (server_.settings_known && version_ > 0 && !suspect_.role().empty()) {
            if (file_.kind == "WAL") {
                on_log();
            } else if (suspect_.is(Cause::kernel_writeback) || suspect_.is(Cause::app_flush)) {
                on_data();
            }
        }
        on_shared_disk();
        return std::move(advice_);
    }

  private:
    Setting setting(std::string name, std::string_view standard) const {
        return {server_, suspect_.origin->task, std::move(name), standard};
    }

    void add(std::string action, const std::string& grounds) {
        advice_.push_back(suspect_.advise(std::move(action), grounds));
    }

    void on_data() {
        const std::string_view role = suspect_.role();
        if (file_.kind == "temporary file") {
            add("raise work_mem, or put temp_tablespaces on another disk",
                "these were temporary files, and " + setting("work_mem", "4MB").cited());
        } else if (role == "checkpointer") {
            on_checkpointer();
        } else if (suspect_.is(Cause::kernel_writeback) && role == "background writer") {
            flush_as_it_writes("bgwriter_flush_after", "512kB", "512kB");
        } else if (suspect_.is(Cause::kernel_writeback) && (role == "backend" || role == "autovacuum")) {
            flush_as_it_writes("backend_flush_after", "0", "256kB");
        }
    }

    // These settings came with 9.6, and fsync=off turns them off too.
    void flush_as_it_writes(const char* name, std::string_view standard, std::string_view value) {
        const Setting flush_after = setting(name, standard);
        if (version_ >= 9.6 && flush_after.is_off() && !setting("fsync", "on").is_off()) {
            add(flush_after.change_to(value), flush_after.cited());
        }
    }

    void on_checkpointer() {
        if (suspect_.origin->detail != Detail::sync_file_range) {
            flush_as_it_writes("checkpoint_flush_after", "256kB", "256kB");
            // The final fsync also writes what backends left dirty.
            if (advice_.empty() && suspect_.is(Cause::app_flush))
                flush_as_it_writes("backend_flush_after", "0", "256kB");
        }
        if (const std::size_t count = count_started_by(report_, "immediate")) {
            add("avoid immediate checkpoints (CHECKPOINT, fast backups) under load",
                fmt::format("{} of {} checkpoints wrote flat out", count, report_.checkpoints.size()));
            if (count == report_.checkpoints.size()) return;
        }
        const Setting max_size = setting("max_wal_size", "1GB");
        const std::size_t early = count_started_by(report_, "wal") + count_started_by(report_, "xlog");
        if (const auto bytes = max_size.bytes(version_ < 10 ? 16 * mib : mib);
            bytes && early > 0 && version_ >= 9.5) {
            add(max_size.change_to(fmt::format("{:.0f}MB", 4 * *bytes / mib)),
                fmt::format("{} of {} checkpoints started early because {}", early,
                            report_.checkpoints.size(), max_size.cited()));
        }
        const Setting target = setting("checkpoint_completion_target", version_ < 14 ? "0.5" : "0.9");
        if (target.number().value_or(1) < 0.8) add(target.change_to("0.9"), target.cited());
    }

    void on_log() {
        const Setting method = setting("wal_sync_method", "fdatasync");
        const Setting recycle = setting("wal_recycle", "on");
        if (file_.name.find("xlogtemp") != std::string::npos) {
            const Setting least = setting("min_wal_size", "80MB");
            if (recycle.is_off())
                return add(recycle.change_to("on"), "it filled new WAL segments, and " + recycle.cited());
            add("raise min_wal_size, so that WAL segments are recycled",
                "it filled new segments, and " + least.cited());
        } else if (suspect_.is(Cause::journal) &&
                   (method.text() == "fsync" || method.text() == "open_sync")) {
            add(method.change_to("fdatasync"), method.cited() + ", which also waits for timestamps");
        }
    }

    void on_shared_disk() {
        const bool is_traffic = suspect_.is(Cause::kernel_writeback) || suspect_.is(Cause::app_flush) ||
                                suspect_.is(Cause::other_io);
        if (!is_traffic || file_.kind == "WAL" || suspect_.delayed_log_ms < suspect_.ms / 10) return;
        const std::string folder = version_ < 10 ? "pg_xlog" : "pg_wal";
        const std::string& data = server_.data_directory;
        const FileSystem* of_data = file_system_of(report_.metadata, data);
        const FileSystem* of_log =
            file_system_of(report_.metadata, server_.links.contains(folder) ? server_.links.at(folder)
                                                                            : PathText(data + '/' + folder));
        if (data.empty() || !of_data || !of_log || (of_data->disks & of_log->disks) == 0) return;
        add(fmt::format("move {} to a disk of its own", folder),
            fmt::format("commits waited at least {} for it, as the WAL is on {} too",
                        format_ms(suspect_.delayed_log_ms), of_log->source));
    }

    const Server& server_;
    const Report& report_;
    const Suspect& suspect_;
    ServerFile file_;
    double version_;
    std::vector<Advice> advice_;
};

}  // namespace

std::vector<Advice> Postgres::advise(const Server& server, const Report& report,
                                     const Suspect& suspect) const {
    return Rules(server, report, suspect).apply();
}

std::vector<Advice> Postgres::advise_without_trace(const Report& report) const {
    const auto spikes = std::ranges::count_if(report.intervals, &Interval::spike);
    const auto early = std::ranges::count_if(report.checkpoints, [](const Checkpoint& one) {
        return lists(one.reason, "wal") || lists(one.reason, "xlog");
    });
    const auto syncing = report.spikes_in(CheckpointPhase::sync);
    std::vector<Advice> advice;
    if (2 * syncing > spikes) {
        advice.push_back({"check that checkpoint_flush_after is not 0",
                          fmt::format("{} of {} spikes fell in a checkpoint's sync phase", syncing, spikes)});
    }
    if (const auto during = report.spikes_in(CheckpointPhase::write) + syncing;
        early > 0 && 2 * during > spikes) {
        advice.push_back(
            {"raise max_wal_size", fmt::format("{} of {} spikes fell in checkpoints, and {} of {} "
                                               "checkpoints started early for lack of WAL space",
                                               during, spikes, early, report.checkpoints.size())});
    }
    return advice;
}

}  // namespace wbt::postgres
