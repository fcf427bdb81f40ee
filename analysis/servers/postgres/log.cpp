// PostgreSQL's checkpoint and restartpoint messages.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "analysis/base/dates.h"
#include "analysis/base/scanner.h"
#include "analysis/base/text.h"
#include "analysis/servers/postgres/log_record.h"
#include "analysis/servers/postgres/profile.h"

namespace wbt::postgres {
namespace {

constexpr std::uint64_t block_size = 8 * kib;

// The sync phase's place is known only to within the time spent outside both phases.
constexpr Micros exact_enough = 100 * millisecond;

std::optional<Micros> seconds_after(std::string_view text, std::string_view label) {
    Scanner scanner(text);
    const auto seconds = scanner.find(label) ? scanner.between("", "s") : std::nullopt;
    if (!seconds || *seconds > 1e7) return std::nullopt;
    return std::llround(*seconds * second);
}

class ServerLogReader : public LogReader {
  public:
    explicit ServerLogReader(const ImportOptions& options) : zone_is_given_(!options.log_timezone.empty()) {}

    bool read(std::string_view line, bool indented, const std::string& file) override;
    bool lacks_its_end(std::string_view line) const override;
    bool starts_a_record(std::string_view line) const override {
        return contains(line, "LOG:") || contains(line, ",LOG,");
    }
    void end_file(const std::string& file, Logs& logs) override;
    Result<void> finish(Logs& logs) override;

  private:
    struct Completion {
        Micros write = 0, sync = 0, total = 0;
        std::optional<std::uint64_t> bytes;
    };
    struct Message {
        LogStamp stamp;
        Micros time = 0;  // on Logs::phase_clock
        std::string reason;
        std::optional<Completion> completion;
    };

    static std::optional<Completion> parse_completion(std::string_view text);
    void settle_times(Logs& logs);
    static void add_checkpoint(const Message* start, const Message& end, Logs& logs);

    bool zone_is_given_;
    ServerRecordParser parser_;
    std::vector<Message> messages_;
    std::string file_;
    std::size_t undated_ = 0;
    std::size_t cut_ = 0;
};

bool ServerLogReader::lacks_its_end(std::string_view line) const {
    if (contains(line, "point complete:")) return !seconds_after(line, "total=");
    return contains(line, "LOG:") &&
           (line.ends_with("LOG:") || line.ends_with(" checkpoint") || line.ends_with(" restartpoint"));
}

std::optional<ServerLogReader::Completion> ServerLogReader::parse_completion(std::string_view text) {
    const auto write = seconds_after(text, "write=");
    const auto sync = seconds_after(text, "sync=");
    const auto total = seconds_after(text, "total=");
    if (!write || !sync || !total) return std::nullopt;
    Completion completion{*write, *sync, std::max(*total, *write + *sync)};
    if (const auto buffers = number_after(text, "wrote")) {
        completion.bytes = static_cast<std::uint64_t>(*buffers) * block_size;
    }
    return completion;
}

bool ServerLogReader::read(std::string_view line, bool indented, const std::string& file) {
    constexpr std::size_t longest_prefix = 512;
    const auto record = parser_.parse(line, indented);
    if (!record) return false;
    if (file_.empty()) file_ = file;
    const std::string lower = to_lower(record->message);
    Scanner text(lower);
    if (!text.take("checkpoint") && !text.take("restartpoint")) return true;
    Message message;
    if (text.take("starting:")) {
        message.reason = trim(text.rest());
    } else if (!text.take("complete:")) {
        return true;
    } else if (message.completion = parse_completion(text.rest()); !message.completion) {
        ++cut_;
        return true;
    }
    if (auto stamp = find_stamp(std::string_view(record->prefix).substr(0, longest_prefix))) {
        message.stamp = std::move(*stamp);
        messages_.push_back(std::move(message));
    } else {
        ++undated_;
    }
    return true;
}

void ServerLogReader::end_file(const std::string& file, Logs& logs) {
    if (parser_.inside_quotes()) {
        logs.warnings.push_back(
            file + ": a quote in the csvlog is never closed, so the lines after it are left out");
    }
    parser_ = {};
}

void ServerLogReader::settle_times(Logs& logs) {
    for (const Message& message : messages_) {
        const LogStamp& stamp = message.stamp;
        if (stamp.offset && (stamp.is_epoch || !zone_is_given_)) continue;
        logs.phase_clock =
            std::max(logs.phase_clock, stamp.has_year ? LogClock::local : LogClock::local_without_year);
        if (!stamp.offset) logs.phase_zone = stamp.zone;
    }
    const Message* previous = nullptr;
    for (Message& message : messages_) {
        message.time = message.stamp.local;
        if (logs.phase_clock == LogClock::unix_epoch) message.time -= *message.stamp.offset;
        if (!message.stamp.has_year && previous) message.time = in_year_near(message.time, previous->time);
        previous = &message;
    }
    // A server can log to several destinations, and a mail can quote a line twice.
    std::set<std::pair<Micros, Micros>> seen;
    std::erase_if(messages_, [&](const Message& message) {
        return !seen.emplace(message.time, message.completion ? message.completion->total : -1).second;
    });
    std::ranges::stable_sort(messages_, {}, &Message::time);
}

void ServerLogReader::add_checkpoint(const Message* start, const Message& end, Logs& logs) {
    const Completion& times = *end.completion;
    // The message comes after the clean-up that follows the sync phase, so the phases count from the start.
    Micros began = start ? start->time : end.time - times.total;
    if (!logs.phases.empty()) began = std::max(began, logs.phases.back().time);
    const bool approximate = !end.stamp.has_fraction || times.total - times.write - times.sync > exact_enough;
    const auto add = [&](PhaseKind kind, Micros after) -> Phase& {
        return logs.phases.emplace_back(
            Phase{.time = began + after, .kind = kind, .approximate = approximate});
    };
    add(PhaseKind::checkpoint_start, 0).reason = start ? start->reason : "";
    add(PhaseKind::sync_start, times.write);
    add(PhaseKind::sync_end, times.write + times.sync);
    add(PhaseKind::checkpoint_end, times.total).bytes = times.bytes;
}

Result<void> ServerLogReader::finish(Logs& logs) {
    if (file_.empty()) return {};
    if (messages_.empty() && undated_ > 0) {
        return fail(file_ + " has checkpoint lines, but no date like 2025-03-04 10:15:42 in front of them",
                    "put %m in log_line_prefix");
    }
    if (cut_ + undated_ > 0) {
        logs.warnings.push_back(
            fmt::format("{}: checkpoint lines left out for lack of their date or their times: {}", file_,
                        cut_ + undated_));
    } else if (messages_.empty()) {
        logs.warnings.push_back(
            file_ + " has no English checkpoint lines: they need log_checkpoints=on and lc_messages=C");
    }
    settle_times(logs);
    const Message* start = nullptr;
    std::size_t unfinished = 0;
    for (const Message& message : messages_) {
        const bool matches = start && message.completion &&
                             std::abs(message.time - message.completion->total - start->time) <= 2 * second;
        if (start && !matches) ++unfinished;
        if (message.completion) add_checkpoint(matches ? start : nullptr, message, logs);
        start = message.completion ? nullptr : &message;
    }
    if (start) {
        const Micros time =
            logs.phases.empty() ? start->time : std::max(start->time, logs.phases.back().time);
        logs.phases.push_back({.time = time, .reason = start->reason, .approximate = true});
    }
    if (unfinished > 0) {
        logs.warnings.push_back(
            fmt::format("{}: checkpoints left out because they never complete: {}", file_, unfinished));
    }
    return {};
}

}  // namespace

std::unique_ptr<LogReader> Postgres::log_reader(const ImportOptions& options) const {
    return std::make_unique<ServerLogReader>(options);
}

}  // namespace wbt::postgres
