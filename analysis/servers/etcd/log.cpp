// etcd's log: JSON from 3.4's zap logger on, and the text before that.
#include "analysis/servers/etcd/log.h"

#include "analysis/base/log_line.h"
#include "analysis/base/scanner.h"
#include "analysis/base/text.h"

namespace wbt::etcd {
namespace {

// `lead` comes before the duration in a line of text.
struct Saying {
    std::string_view mark, lead;
    NoticeSense sense;
    std::string_view kind, words;
};

constexpr std::string_view slow_sync = "etcd waited for a slow fdatasync of its WAL";
// A slow request or a late heartbeat can come from the CPU or the network too.
constexpr auto sayings = std::to_array<Saying>({
    {"slow fdatasync", "", NoticeSense::slow_storage, "wal_sync", slow_sync},
    {"sync duration of ", "sync duration of ", NoticeSense::slow_storage, "wal_sync", slow_sync},
    {"failed to send out heartbeat on time", " timeout for ", NoticeSense::other, "heartbeat",
     "etcd's leader sent a heartbeat late"},
    {"took too long", "took too long ", NoticeSense::other, "slow_request",
     "etcd was slow to apply a request"},
    {"finished defragmenting directory", "", NoticeSense::work, "defrag", "etcd defragmented its database"},
    {"defragmented", "", NoticeSense::work, "defrag", "etcd defragmented its database"},
});

// As Go writes one: "1m4.5s", "850.2ms". A bare number counts seconds.
Micros go_duration(std::string_view text) {
    constexpr auto units = std::to_array<std::pair<std::string_view, double>>(
        {{"ns", 1e-3}, {"us", 1}, {"µs", 1}, {"ms", 1e3}, {"s", 1e6}, {"m", 60e6}, {"h", 3600e6}});
    Scanner scanner(text.substr(0, 32));
    if (!scanner.take("(")) scanner.take("[");
    double sum = 0;
    while (const auto count = scanner.number()) {
        const auto unit =
            std::ranges::find_if(units, [&](const auto& one) { return scanner.take(one.first); });
        if (unit == units.end())
            return sum == 0 && scanner.rest().empty() ? std::llround(*count * second) : 0;
        sum += *count * unit->second;
    }
    return std::llround(std::min(sum, 1e15));
}

// Where the message of "2020-03-04 10:15:42.118203 W | wal: ..." begins.
std::size_t text_start(std::string_view line) {
    for (std::size_t at = line.find(" | "); at != std::string_view::npos; at = line.find(" | ", at + 1)) {
        if (at > 2 && made_of(line.substr(at - 1, 1), "CEWNID") && line[at - 2] == ' ' &&
            is_digit(line[at - 3]))
            return at;
    }
    // Under systemd, the journal alone has the time.
    const std::size_t tag = line.find(" etcd[");
    return tag == std::string_view::npos ? tag : line.find("]: ", tag);
}

// Many Go programs log through zap, so the source file has to be one of etcd's.
bool is_own_json(std::string_view line) {
    const std::string_view caller = field_in(line, "caller");
    return lists("wal etcdserver etcdmain embed mvcc backend rafthttp raft v3rpc traceutil membership txn",
                 caller.substr(0, caller.find('/')));
}

// Collectors rename it, and zap's console format sets it between tabs.
std::string_view message_of(std::string_view line) {
    if (contains(line, "\tslow fdatasync\t")) return sayings[0].mark;
    const std::string_view message = field_in(line, "msg");
    return message.empty() ? field_in(line, "message") : message;
}

class EtcdLogReader : public NoticeReader {
  public:
    bool read(std::string_view line, const Sink& sink) override {
        const std::string_view message = message_of(line);
        if (!message.empty() && (message == sayings[0].mark || is_own_json(line))) {
            read_json(line, message, sink);
            return true;
        }
        const std::size_t start = text_start(line);
        const auto stamp =
            start == std::string_view::npos ? std::nullopt : stamp_of_line(line.substr(0, start));
        if (!stamp) return false;
        Scanner text(line.substr(start));
        if (const Saying* saying = saying_in(text.rest()))
            tell(*saying, *stamp, !saying->lead.empty() && text.find(saying->lead) ? text.rest() : "", sink);
        return true;
    }

  private:
    // A request's key is the client's to choose, and comes before the words that tell of the request.
    static const Saying* saying_in(std::string_view message) {
        const auto found = std::ranges::find_if(sayings, [&](const Saying& one) {
            return contains(
                message.substr(0, one.kind == "slow_request" ? message.size() : message.find('"')), one.mark);
        });
        return found == sayings.end() ? nullptr : &*found;
    }

    static void read_json(std::string_view line, std::string_view message, const Sink& sink) {
        const Saying* saying = saying_in(message);
        if (saying == nullptr) return;
        auto stamp = find_stamp(field_in(line, "ts").substr(0, 64));
        if (!stamp) stamp = stamp_of_line(line);
        const std::string_view took = field_in(line, "took");
        if (stamp) tell(*saying, *stamp, took.empty() ? field_in(line, "exceeded-duration") : took, sink);
    }

    static void tell(const Saying& saying, const LogStamp& end, std::string_view took, const Sink& sink) {
        sink(end, {.duration = go_duration(took),
                   .sense = saying.sense,
                   .server = "etcd",
                   .kind = std::string(saying.kind),
                   .words = std::string(saying.words)});
    }
};

}  // namespace

std::unique_ptr<NoticeReader> read_notices() {
    return std::make_unique<EtcdLogReader>();
}

}  // namespace wbt::etcd
