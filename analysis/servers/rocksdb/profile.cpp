// RocksDB, in whatever program embeds it. Its own threads have its name; the program's serve the clients.
#include "analysis/base/scanner.h"
#include "analysis/servers/rocksdb/log.h"
#include "analysis/servers/setting.h"

namespace wbt::rocksdb {
namespace {

// More room only takes in a burst. A disk that is too slow for the load stays so.
std::vector<Advice> on_write_stall(const Server& server, const Suspect& suspect) {
    if (suspect.throttle->kind == "memtables") {
        const Setting count(server, "max_write_buffer_number", "2");
        return {suspect.advise(more_memtables(count.number().value_or(1)), count.cited())};
    }
    if (suspect.throttle->kind != "level0") return {};
    const Setting slowdown(server, "level0_slowdown_writes_trigger", "20");
    const Setting stop(server, "level0_stop_writes_trigger", "36");
    return {suspect.advise(more_level0_files(slowdown.number().value_or(1), stop.number().value_or(1)),
                           slowdown.cited() + ", and " + stop.cited())};
}

class RocksDb : public Profile {
  public:
    RocksDb()
        : Profile({.name = "rocksdb",
                   .title = "RocksDB",
                   .logs_throttling = true,
                   .public_programs = "db_bench rocksdb:high rocksdb:low rocksdb:bottom",
                   .public_files = "LOG CURRENT"}) {}

    Role role_of(const Server&, const Doer& doer) const override {
        if (!doer.thread.starts_with("rocksdb:")) return {};
        return {Job::backlog, doer.thread.starts_with("rocksdb:high") ? "memtable flush" : "compaction"};
    }

    std::vector<Advice> advise(const Server& server, const Report& report,
                               const Suspect& suspect) const override {
        if (!suspect.is_traffic()) return {};
        if (suspect.throttle != nullptr && suspect.throttle->server == name)
            return on_write_stall(server, suspect);
        // The OPTIONS file does not say whether there is a limiter, but a limited job makes no bursts.
        constexpr std::uint64_t least_burst = 4 * mib;
        if (suspect.burst < least_burst) return {};
        const std::uint64_t rate = job_mib_per_s(report);
        // The limiter refills every 100 ms, and the newest MiB is left for the final sync.
        const auto bytes_per_s = static_cast<double>(rate * mib);
        return {leaving(
            suspect.advise(
                {"rocksdb.rate_limiter", fmt::format("rate_limiter of {} MiB/s, with bytes_per_sync", rate),
                 fmt::format("rate_limiter_bytes_per_sec={};bytes_per_sync=262144", rate * mib),
                 "flushes and compactions take longer, and writes stall if they need more than that for "
                 "long"},
                fmt::format("one call waited for {} of it", format_bytes(suspect.burst))),
            Pace{bytes_per_s, bytes_per_s / 10 + mib})};
    }

    CheckpointHabits checkpoint_habits(const Server&) const override { return {.makes_new_files = true}; }

    std::unique_ptr<NoticeReader> notice_reader() const override { return read_notices(); }
    void note_figures(std::string_view line, LogFigures& into) const override { note_options(line, into); }
    std::vector<Advice> advise_without_trace(const Report& of) const override { return advise_from_log(of); }
};

}  // namespace

const Profile& profile() {
    static const RocksDb rocksdb;
    return rocksdb;
}

}  // namespace wbt::rocksdb
