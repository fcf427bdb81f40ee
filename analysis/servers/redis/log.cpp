// The log of Redis and Valkey.
#include "analysis/servers/redis/log.h"

#include <fmt/core.h>

#include "analysis/base/log_line.h"
#include "analysis/base/scanner.h"
#include "analysis/servers/log_advice.h"

namespace wbt::redis {
namespace {

// The server puts off a write for this long while an fsync is under way, and then complains.
constexpr Micros longest_postponement = 2 * second;

struct ChildJob {
    std::string_view start, end, kind, words;
};

constexpr auto child_jobs = std::to_array<ChildJob>({
    {"Background saving started", "Background saving ", "save", "Redis ran a background save"},
    {"Background append only file rewriting started", "Background AOF rewrite terminated", "rewrite",
     "Redis rewrote its AOF"},
});

// "700:M 03 Feb 2025 10:00:01.000 * ...", or through syslog the message alone. Gives where that begins.
std::size_t past_header(std::string_view line) {
    constexpr std::size_t longest_date = sizeof "03 Feb 2025 10:00:01.000";
    for (std::size_t at = line.find(':'); at < 256 && at + 5 < line.size(); at = line.find(':', at + 1)) {
        if (at == 0 || !is_digit(line[at - 1]) || !made_of(line.substr(at + 1, 1), "MSCX") ||
            line[at + 2] != ' ')
            continue;
        const std::size_t level = line.substr(at + 3, longest_date + 1).find_first_of("*#-");
        if (level != std::string_view::npos) return at + 3 + level + 1;
    }
    const std::string_view message = without_prefix(line),
                           prefix = line.substr(0, line.size() - message.size());
    return contains(prefix, " redis") || contains(prefix, " valkey") ? prefix.size() : std::string_view::npos;
}

class RedisLogReader : public NoticeReader {
  public:
    bool read(std::string_view line, const Sink& sink) override {
        const std::size_t start = past_header(line);
        const auto stamp =
            start == std::string_view::npos ? std::nullopt : stamp_of_line(line.substr(0, start));
        if (!stamp) return false;
        now_ = *stamp;
        const auto says = [&](std::string_view words) { return Scanner(line.substr(start)).take(words); };
        if (says("Asynchronous AOF fsync is taking too long")) {
            sink(now_, {.duration = longest_postponement,
                        .sense = NoticeSense::slow_storage,
                        .server = "redis",
                        .kind = "aof_fsync",
                        .words = "Redis gave up waiting for an fsync of its AOF"});
        }
        // It has one child at a time, so a start ends the one before.
        for (const ChildJob& job : child_jobs) {
            if (says(job.start) || (job_ == &job && says(job.end))) finish(0, sink);
            if (says(job.start)) job_ = &job, since_ = now_.local;
        }
        if (contains(line, "oO0OoO0OoO0Oo")) job_ = nullptr;  // it was restarted
        return true;
    }

    void finish(Micros more, const Sink& sink) override {
        const ChildJob* job = std::exchange(job_, nullptr);
        if (job == nullptr) return;
        now_.local += more;
        sink(now_, {.duration = std::max<Micros>(now_.local - since_, 0),
                    .sense = NoticeSense::work,
                    .server = "redis",
                    .kind = std::string(job->kind),
                    .words = std::string(job->words)});
    }

  private:
    LogStamp now_;
    const ChildJob* job_ = nullptr;
    Micros since_ = 0;
};

}  // namespace

std::unique_ptr<NoticeReader> read_notices() {
    return std::make_unique<RedisLogReader>();
}

std::vector<Advice> advise_from_log(const Report& report) {
    const auto beside_child = std::ranges::count_if(report.incidents, [](const Incident& incident) {
        const auto has = [&](NoticeSense sense) {
            return std::ranges::any_of(incident.notices, [&](const LogNotice& one) {
                return one.server == "redis" && one.sense == sense;
            });
        };
        return has(NoticeSense::slow_storage) && has(NoticeSense::work);
    });
    if (beside_child == 0) return {};
    return {{"redis.incremental_fsync",
             "aof-rewrite-incremental-fsync yes, and rdb-save-incremental-fsync yes",
             "redis-cli CONFIG SET aof-rewrite-incremental-fsync yes && redis-cli CONFIG SET "
             "rdb-save-incremental-fsync yes",
             "a save takes a little longer; CONFIG REWRITE keeps it",
             "the AOF's fsync was late while a child saved; the log does not show whether these are off"}};
}

}  // namespace wbt::redis
