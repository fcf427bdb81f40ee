// Advice on PostgreSQL's settings, which only `record --postgres` records.
#include <fmt/core.h>

#include <algorithm>
#include <charconv>

#include "analysis/base/text.h"
#include "analysis/report/advice_rules.h"
#include "analysis/trace/postgres_files.h"

namespace wbt::advice {
namespace {

std::optional<double> bare_number(std::string_view text) {
    double number = 0;
    const auto [rest, error] = std::from_chars(text.begin(), text.end(), number);
    return error == std::errc{} && rest == text.end() ? std::optional(number) : std::nullopt;
}

// One of the server's settings. The trace holds only those that its files set.
class Setting {
  public:
    Setting(const Facts& facts, std::string name, std::string_view standard)
        : name_(std::move(name)),
          given_(facts.setting("postgres." + name_)),
          text_(given_.value_or(std::string(standard))) {}

    const std::string& text() const { return text_; }
    std::optional<double> number() const { return bare_number(text_); }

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

    std::string change_to(std::string_view value) const { return fmt::format("{}={}", name_, value); }
    std::string cited() const {
        return fmt::format("{} is {}{}", name_, text_, given_ ? "" : ", the default");
    }

  private:
    std::string name_;
    std::optional<std::string> given_;
    std::string text_;
};

// The checkpoints that started for a reason, among those that did harm.
std::size_t count_started_by(const Report& report, std::string_view reason) {
    return std::ranges::count_if(report.checkpoints, [&](const Checkpoint& checkpoint) {
        return checkpoint.commit_stall_ms > to_ms(report.metadata.slower_than) &&
               std::ranges::count(split(checkpoint.reason, ' '), reason) > 0;
    });
}

class Rules {
  public:
    Rules(const Facts& facts, const Suspect& suspect)
        : facts_(facts),
          suspect_(suspect),
          file_(postgres_file(facts.report.metadata, suspect.origin->path).value_or(PostgresFile{})),
          version_(bare_number(facts.setting("postgres.version").value_or("")).value_or(0)) {}

    std::vector<Advice> apply() && {
        const auto& limitations = facts_.report.metadata.limitations;
        const bool settings_known = std::ranges::none_of(
            limitations, [](const std::string& text) { return text.starts_with("postgresql.conf"); });
        if (settings_known && version_ > 0 && !suspect_.role().empty()) {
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
    void add(std::string action, const std::string& grounds) {
        advice_.push_back(suspect_.advise(std::move(action), grounds));
    }

    void on_data() {
        const std::string_view role = suspect_.role();
        if (file_.kind == "temporary file") {
            add("raise work_mem, or put temp_tablespaces on another disk",
                "these were temporary files, and " + Setting(facts_, "work_mem", "4MB").cited());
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
        const Setting flush_after(facts_, name, standard);
        if (version_ >= 9.6 && flush_after.is_off() && !Setting(facts_, "fsync", "on").is_off()) {
            add(flush_after.change_to(value), flush_after.cited());
        }
    }

    void on_checkpointer() {
        if (suspect_.origin->detail != "sync_file_range") {
            flush_as_it_writes("checkpoint_flush_after", "256kB", "256kB");
            // The final fsync also writes what backends left dirty.
            if (advice_.empty() && suspect_.is(Cause::app_flush))
                flush_as_it_writes("backend_flush_after", "0", "256kB");
        }
        const Report& report = facts_.report;
        if (const std::size_t count = count_started_by(report, "immediate")) {
            add("avoid immediate checkpoints (CHECKPOINT, fast backups) under load",
                fmt::format("{} of {} checkpoints wrote flat out", count, report.checkpoints.size()));
            if (count == report.checkpoints.size()) return;
        }
        const Setting max_size(facts_, "max_wal_size", "1GB");
        const std::size_t early = count_started_by(report, "wal") + count_started_by(report, "xlog");
        if (const auto bytes = max_size.bytes(version_ < 10 ? 16 * mib : mib);
            bytes && early > 0 && version_ >= 9.5) {
            add(max_size.change_to(fmt::format("{:.0f}MB", 4 * *bytes / mib)),
                fmt::format("{} of {} checkpoints started early because {}", early, report.checkpoints.size(),
                            max_size.cited()));
        }
        const Setting target(facts_, "checkpoint_completion_target", version_ < 14 ? "0.5" : "0.9");
        if (target.number().value_or(1) < 0.8) add(target.change_to("0.9"), target.cited());
    }

    void on_log() {
        const Setting method(facts_, "wal_sync_method", "fdatasync");
        const Setting recycle(facts_, "wal_recycle", "on");
        if (file_.relative_path.find("xlogtemp") != std::string::npos) {
            const Setting least(facts_, "min_wal_size", "80MB");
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
        const auto data = facts_.setting(postgres_data_key);
        const std::string folder = version_ < 10 ? "pg_xlog" : "pg_wal";
        const FileSystem* of_data = facts_.file_system_of(data.value_or(""));
        const FileSystem* of_log = facts_.file_system_of(
            facts_.setting(postgres_link_prefix + folder).value_or(data.value_or("") + '/' + folder));
        if (!data || !of_data || !of_log || (of_data->disks & of_log->disks) == 0) return;
        add(fmt::format("move {} to a disk of its own", folder),
            fmt::format("commits waited at least {} for it, as the WAL is on {} too",
                        format_ms(suspect_.delayed_log_ms), of_log->source));
    }

    const Facts& facts_;
    const Suspect& suspect_;
    PostgresFile file_;
    double version_;
    std::vector<Advice> advice_;
};

}  // namespace

std::vector<Advice> on_postgres(const Facts& facts, const Suspect& suspect) {
    return Rules(facts, suspect).apply();
}

std::vector<Advice> on_logged_checkpoints(const Facts& facts) {
    const Report& report = facts.report;
    const auto in_phase = [&](std::string_view phase) {
        return std::ranges::count_if(report.intervals,
                                     [&](const Interval& one) { return one.spike && one.phase == phase; });
    };
    const auto spikes = std::ranges::count_if(report.intervals, &Interval::spike);
    const auto early = std::ranges::count_if(report.checkpoints, [](const Checkpoint& one) {
        return one.reason.find("wal") != std::string::npos || one.reason.find("xlog") != std::string::npos;
    });
    std::vector<Advice> advice;
    if (2 * in_phase("sync") > spikes) {
        advice.push_back(
            {"check that checkpoint_flush_after is not 0",
             fmt::format("{} of {} spikes fell in a checkpoint's sync phase", in_phase("sync"), spikes)});
    }
    if (const auto during = in_phase("write") + in_phase("sync"); early > 0 && 2 * during > spikes) {
        advice.push_back(
            {"raise max_wal_size", fmt::format("{} of {} spikes fell in checkpoints, and {} of {} "
                                               "checkpoints started early for lack of WAL space",
                                               during, spikes, early, report.checkpoints.size())});
    }
    return advice;
}

}  // namespace wbt::advice
