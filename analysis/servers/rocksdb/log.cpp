// RocksDB's LOG. It says that writes are held back each time that its files change and this still holds, and
// never says that it has ended. So a stall lasts until a flush or compaction ends without saying it again.
#include "analysis/servers/rocksdb/log.h"

#include <map>

#include "analysis/base/scanner.h"
#include "analysis/base/text.h"

namespace wbt::rocksdb {
namespace {

struct Reason {
    std::string_view mark, kind, words;
};

constexpr auto reasons = std::to_array<Reason>({
    {"memtables", "memtables", "RocksDB held writes back until a memtable was flushed"},
    {"level-0", "level0", "RocksDB held writes back until the files of level 0 were compacted"},
    {"pending compaction", "pending_compaction",
     "RocksDB held writes back until its compactions had caught up"},
});
// A job says that it has ended this soon after it has changed the files, and in the same thread.
constexpr Micros same_change = 20 * millisecond;
constexpr std::size_t most_families = 1024;
constexpr std::size_t stamp_length = sizeof "2025/03/04-10:15:42.118203";

// At the start of "2025/03/04-10:15:42.118203 140234 ...", or of TiKV's "2025/03/04 10:15:42.118 +08:00]".
std::optional<LogStamp> stamp_of(std::string_view line) {
    if (line.size() < stamp_length || line[4] != '/' || line[7] != '/' || line[19] != '.') return {};
    std::string date(
        line.substr(0, line[10] == '-' ? stamp_length - 1 : std::min(line.find(']'), 2 * stamp_length)));
    date[4] = date[7] = '-';
    date[10] = ' ';
    return find_stamp(date);
}

// Less what grep puts in front.
std::string_view from_stamp(std::string_view line) {
    constexpr std::size_t longest_lead = 512;
    for (std::size_t at = 0; at + stamp_length <= line.size() && at < longest_lead; ++at) {
        if (line[at + 4] == '/' && line[at + 7] == '/' && line[at + 13] == ':') return line.substr(at);
    }
    return {};
}

class StallReader : public NoticeReader {
  public:
    bool read(std::string_view line, const Sink& sink) override {
        line = from_stamp(line);
        const auto written = stamp_of(line);
        const bool stalls =
            contains(line, "] Stalling writes because") || contains(line, "] Stopping writes because");
        const bool ends_job = contains(line, "] Level summary: ") || contains(line, "] compacted to: ") ||
                              contains(line, "] Moved #");
        // Many programs write dates in TiKV's way.
        if (!written || (line[10] != '-' && !stalls && !ends_job)) return false;
        is_whole_ |= !stalls;
        if (written->offset) offset_ = written->offset;
        // A job's lines are kept back, and have the time of their writing in front of their own.
        Scanner original(line);
        const auto own = original.find("(Original Log Time ") ? stamp_of(original.rest()) : std::nullopt;
        now_ = std::max(now_, own.value_or(*written).local);
        note_zone(line, own.value_or(*written));
        const std::string_view thread =
            line.substr(stamp_length, line.find(' ', stamp_length) - stamp_length);
        if (stalls) {
            begin(line, thread, sink);
        } else if (ends_job) {
            end_of_job(family_in(line), thread, sink);
        } else if (contains(line, "Shutdown: canceling") || contains(line, "RocksDB version:")) {
            finish(0, sink);
        }
        return true;
    }

    void finish(Micros more, const Sink& sink) override {
        now_ += more;
        for (auto& [family, stall] : stalls_) pass_on(stall, sink);
        stalls_.clear();
    }

  private:
    struct Stall {
        const Reason* reason = nullptr;
        Micros since = 0;  // what came before has been passed on
        std::string thread;
    };

    // The name in the last brackets before the message.
    static std::string family_in(std::string_view line) {
        const std::size_t end = std::min({line.find("] St"), line.find("] Level summary"),
                                          line.find("] compacted to"), line.find("] Moved #")});
        const std::size_t start = line.rfind('[', end) + 1;
        return std::string(line.substr(start, end - start).substr(0, 256));
    }

    // Its times are local, but an event also has the Unix time.
    void note_zone(std::string_view line, const LogStamp& stamp) {
        Scanner event(line);
        if (!event.find("\"time_micros\": ")) return;
        const auto unix_time = leading_number<Micros>(event.rest());
        if (unix_time > 0 && std::abs(stamp.local - unix_time) < 86400 * second)
            offset_ = nearest_zone_offset(stamp.local - unix_time);
    }

    void begin(std::string_view line, std::string_view thread, const Sink& sink) {
        const auto reason =
            std::ranges::find_if(reasons, [&](const Reason& one) { return contains(line, one.mark); });
        if (reason == reasons.end() || stalls_.size() >= most_families) return;
        Stall& stall = stalls_[family_in(line)];
        pass_on(stall, sink);
        stall = {&*reason, now_, std::string(thread)};
    }

    void end_of_job(const std::string& family, std::string_view thread, const Sink& sink) {
        const auto stall = stalls_.find(family);
        if (stall == stalls_.end()) return;
        if (std::exchange(stall->second.thread, {}) == thread && now_ - stall->second.since < same_change)
            return;
        pass_on(stall->second, sink);
        stalls_.erase(stall);
    }

    void pass_on(const Stall& stall, const Sink& sink) const {
        if (stall.reason == nullptr || (is_whole_ && now_ <= stall.since)) return;
        const Micros end = is_whole_ ? now_ : stall.since;
        sink({.local = end, .has_fraction = true, .offset = offset_},
             {.duration = end - stall.since,
              .sense = NoticeSense::throttle,
              .server = "rocksdb",
              .kind = std::string(stall.reason->kind),
              .words = std::string(stall.reason->words)});
    }

    bool is_whole_ = false;  // else only the stalls were picked from it, and nothing shows when they ended
    Micros now_ = 0;
    std::optional<Micros> offset_;
    std::map<std::string, Stall> stalls_;  // by column family
};

}  // namespace

std::unique_ptr<NoticeReader> read_notices() {
    return std::make_unique<StallReader>();
}

}  // namespace wbt::rocksdb
