// The error log of MySQL and MariaDB.
#include "analysis/servers/mysql/log.h"

#include <fmt/core.h>

#include "analysis/base/log_line.h"
#include "analysis/base/scanner.h"
#include "analysis/servers/log_advice.h"

namespace wbt::mysql {
namespace {

// A line that times a wait: the number follows the mark.
struct TimedWait {
    std::string_view mark;
    Micros unit;
    std::string_view kind, words;
};

constexpr std::string_view slow_cleaner = "InnoDB's page cleaner was slow to write out a round of pages";
constexpr auto timed_waits = std::to_array<TimedWait>({
    {"ms intended loop took ", millisecond, "page_cleaner", slow_cleaner},
    {"Page cleaner took ", millisecond, "page_cleaner", slow_cleaner},
    {"InnoDB: Long wait (", second, "doublewrite", "InnoDB waited for its doublewrite buffer to be written"},
});

constexpr std::string_view pausing = "Redo log is running out of free space";
constexpr std::string_view resuming = "Redo log reclaimed some free space";
// Each says that the log is full now, and not for how long. The server repeats them only every few seconds.
constexpr auto full_log_marks = std::to_array<std::string_view>({
    pausing,
    "'log_checkpointer' consumer still lagging",
    "waiting for log_checkpointer redo log consumer",
    "waiting for a new redo log file",
    "Log writer is waiting for checkpointer",
    "Out of space in the redo log",
    "insufficient innodb_log_file_size",
    "he age of the last checkpoint is",
});
constexpr auto full_pool_marks = std::to_array<std::string_view>(
    {"ifficult to find free blocks in the buffer pool", "Could not free any blocks in the buffer pool"});

// Where the message begins. Other programs have such levels too, but no thread's number before them.
std::size_t message_start(std::string_view line) {
    for (const std::string_view level : {" [Note] ", " [Warning] ", " [ERROR] ", " [System] "}) {
        const std::size_t at = line.find(level);
        if (at == std::string_view::npos || at == 0 || !is_digit(line[at - 1])) continue;
        if (level != " [ERROR] " || contains(line, "[MY-") || contains(line, "InnoDB")) return at;
    }
    return line.find(" InnoDB: ");
}

class ErrorLogReader : public NoticeReader {
  public:
    bool read(std::string_view line, const Sink& sink) override {
        const std::size_t start = message_start(line);
        const auto stamp =
            start == std::string_view::npos ? std::nullopt : stamp_of_line(line.substr(0, start));
        if (!stamp) return false;
        if (auto notice = notice_in(line.substr(start), stamp->local)) {
            notice->server = "mysql";
            sink(*stamp, std::move(*notice));
        }
        return true;
    }

  private:
    static Notice full_log(Micros duration) {
        return {.duration = duration,
                .sense = NoticeSense::throttle,
                .kind = "redo_log",
                .words = "InnoDB held writes back because its redo log was full"};
    }

    std::optional<Notice> notice_in(std::string_view message, Micros now) {
        const auto says = [&](std::string_view mark) { return contains(message, mark); };
        if (says(pausing)) paused_at_ = now;
        if (says(resuming))
            return full_log(std::max<Micros>(now - std::exchange(paused_at_, {}).value_or(now), 0));
        if (std::ranges::any_of(full_log_marks, says)) return full_log(0);
        if (std::ranges::any_of(full_pool_marks, says))
            return Notice{.kind = "free_pages", .words = "InnoDB found no free page in its buffer pool"};
        // With no page to write, the machine was suspended or the clock was set.
        if (says("flushed=0 and evicted=0") || says("flushed=0,") || says("flush 0 and evict 0") ||
            says("flush 0 pages"))
            return Notice{.kind = "idle_cleaner",
                          .words = "InnoDB's page cleaner was late, with no page to write"};
        for (const TimedWait& wait : timed_waits) {
            const auto count = number_after(message, wait.mark);
            if (!count) continue;
            return Notice{.duration = std::llround(*count * static_cast<double>(wait.unit)),
                          .sense = NoticeSense::slow_storage,
                          .kind = std::string(wait.kind),
                          .words = std::string(wait.words)};
        }
        return std::nullopt;
    }

    std::optional<Micros> paused_at_;
};

}  // namespace

std::unique_ptr<NoticeReader> read_notices() {
    return std::make_unique<ErrorLogReader>();
}

// MySQL from 8.0.30 names its one setting for all of the log, and older ones and MariaDB have another.
void note_redo_log(std::string_view line, LogFigures& figures) {
    if (contains(line, "innodb_redo_log_capacity")) figures["has_capacity_setting"] = 1;
    if (const auto bytes = number_after(line, "log capacity is ")) figures["capacity"] = *bytes;
    if (const auto bytes = number_after(line, "exceeds the log capacity ")) figures["capacity"] = *bytes;
    if (const auto bytes = number_after(line, "exceeds the log group capacity "))
        figures["capacity"] = *bytes;
}

std::vector<Advice> advise_from_log(const Report& report) {
    const LogNotice* full = notices_of(report, "mysql", "redo_log");
    if (full == nullptr) return {};
    const auto capacity = logged_figure(report, "mysql", "capacity");
    const bool is_dynamic = logged_figure(report, "mysql", "has_capacity_setting").has_value();
    const std::string_view setting = is_dynamic ? "innodb_redo_log_capacity" : "innodb_log_file_size";
    const auto size = static_cast<std::uint64_t>(std::ceil(std::max(4 * capacity.value_or(0) / gib, 1.0)));
    const std::string change = fmt::format("{}={}G", setting, size);
    return {{"mysql.redo_log", change,
             is_dynamic ? fmt::format("SET GLOBAL {} = {};", setting, size * gib) : change,
             "disk space, and a longer recovery after a crash; put it in my.cnf too",
             fmt::format("the server gave {} of a full redo log{}", counted(full->count, "warning"),
                         capacity ? " of " + format_bytes(static_cast<std::uint64_t>(*capacity))
                                  : "; if it is this large already, make it four times as large"),
             full->total_ms}};
}

}  // namespace wbt::mysql
