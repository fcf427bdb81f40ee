// MongoDB's log: JSON from 4.4 on, and the text before that. Only a slow operation's line times storage.
#include "analysis/servers/mongodb/log.h"

#include "analysis/base/log_line.h"
#include "analysis/base/scanner.h"
#include "analysis/base/text.h"

namespace wbt::mongodb {
namespace {

// Any operation can read a little from the disk.
constexpr Micros least_storage_wait = 250 * millisecond;

struct StorageWait {
    std::string_view field;
    Micros unit;
    std::string_view kind, words;
};

constexpr std::string_view full_cache = "A MongoDB operation waited for room in the cache";
constexpr auto storage_waits = std::to_array<StorageWait>({
    {"waitForWriteConcernDurationMillis", millisecond, "journal",
     "A MongoDB write waited for the journal's flush"},
    {"timeReadingMicros", 1, "read", "A MongoDB operation waited for reads from the disk"},
    {"timeWritingMicros", 1, "write", "A MongoDB operation waited for writes to the disk"},
    {"cacheMicros", 1, "cache", full_cache},
    {"cache", 1, "cache", full_cache},
});

Micros time_in(std::string_view text, std::string_view field, Micros unit) {
    return std::llround(Scanner(field_in(text, field)).number().value_or(0) * static_cast<double>(unit));
}

std::string_view from_last(std::string_view text, std::string_view piece) {
    return text.substr(std::min(text.rfind(piece), text.size()));
}

// With more members to wait for, the time may be the network's.
bool waits_for_itself_alone(std::string_view line) {
    return lists("0 1", field_in(from_last(line, "writeConcern"), "w")) ||
           field_in(from_last(line, "writeConcern"), "w").empty();
}

Notice of_slow_operation(std::string_view line, Micros duration) {
    // The client's own command comes first, and can have fields of any name.
    const std::string_view figures = contains(line, "numYields") ? from_last(line, "numYields") : line;
    for (const StorageWait& wait : storage_waits) {
        const Micros waited = time_in(figures, wait.field, wait.unit);
        if (waited < std::max(least_storage_wait, duration / 2)) continue;
        if (wait.kind == "journal" && !waits_for_itself_alone(line)) {
            return {.duration = waited,
                    .kind = "write_concern",
                    .words = "A MongoDB write waited for the journal or for other members"};
        }
        return {.duration = std::max(waited, duration),
                .sense = NoticeSense::slow_storage,
                .kind = std::string(wait.kind),
                .words = std::string(wait.words)};
    }
    return {.duration = duration, .kind = "slow_operation", .words = "A MongoDB operation was slow"};
}

std::optional<Notice> notice_in(std::string_view line, bool is_json) {
    if (is_json && contains(line, "Slow query"))
        return of_slow_operation(line,
                                 time_in(from_last(line, "durationMillis"), "durationMillis", millisecond));
    if (const auto ms = Scanner(from_last(line, " ")).between("", "ms"); ms && contains(line, " numYields:"))
        return of_slow_operation(line, std::llround(*ms * millisecond));
    const auto seconds = number_after(line, "Checkpoint ran for ");
    if (!seconds) return std::nullopt;
    return Notice{.duration = std::llround(*seconds * second),
                  .sense = NoticeSense::work,
                  .kind = "checkpoint",
                  .words = "MongoDB ran a checkpoint"};
}

// Where "2019-03-04T10:15:42.118+0000 I COMMAND  [conn4] ..." leaves its date.
std::size_t past_date(std::string_view line) {
    const std::size_t context = line.substr(0, 256).find(" [");
    if (context == std::string_view::npos) return context;
    const auto words = split(line.substr(0, context), ' ');
    const bool fits = words.size() >= 3 && lists("I W E F", words.end()[-2]) &&
                      made_of(words.back(), "ABCDEFGHIJKLMNOPQRSTUVWXYZ_-");
    return fits ? context : std::string_view::npos;
}

class MongoLogReader : public NoticeReader {
  public:
    bool read(std::string_view line, const Sink& sink) override {
        const bool is_json = contains(line, "$date") && !field_in(line, "ctx").empty();
        const std::size_t header = is_json ? 0 : past_date(line);
        if (header == std::string_view::npos) return false;
        auto notice = notice_in(line, is_json);
        if (!notice) return true;
        notice->server = "mongodb";
        const auto stamp = is_json ? find_stamp(field_in(line, "$date").substr(0, 64))
                                   : stamp_of_line(line.substr(0, header));
        if (stamp) sink(*stamp, std::move(*notice));
        return true;
    }
};

}  // namespace

std::unique_ptr<NoticeReader> read_notices() {
    return std::make_unique<MongoLogReader>();
}

}  // namespace wbt::mongodb
