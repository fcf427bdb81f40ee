// PostgreSQL's checkpoint and restartpoint messages.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "analysis/base/log_line.h"
#include "analysis/base/scanner.h"
#include "analysis/base/text.h"
#include "analysis/servers/postgres/log_record.h"
#include "analysis/servers/postgres/log_wording.h"
#include "analysis/servers/postgres/profile.h"

namespace wbt::postgres {
namespace {

constexpr std::uint64_t block_size = 8 * kib;

// The sync phase's place is known only to within the time spent outside both phases.
constexpr Micros exact_enough = 100 * millisecond;

// What follows the phrase that the message starts with, and then `joint`.
std::optional<std::string_view> past_phrase(std::string_view message,
                                            std::span<const std::string_view> phrases,
                                            std::string_view joint) {
    for (const std::string_view phrase : phrases) {
        Scanner scanner(message);
        if (scanner.take(phrase) && scanner.take(joint)) return scanner.rest();
    }
    return std::nullopt;
}

std::optional<double> first_number_in(std::string_view text) {
    return Scanner(text.substr(std::min(text.find_first_of("0123456789"), text.size()))).number();
}

// The times of the write phase, the sync phase and the whole, in any language, as far as the line has them.
std::vector<Micros> times_in(std::string_view text) {
    std::vector<Micros> times;
    for (std::size_t at = 1;
         times.size() < 3 && (at = text.find_first_of("=:", at)) != std::string_view::npos; ++at) {
        const std::string_view figure = trim(text.substr(at + 1, 24));
        std::string digits(figure.substr(0, figure.find_first_not_of("0123456789.,")));
        std::ranges::replace(digits, ',', '.');
        const auto seconds = number_in<double>(digits);
        // Without its unit, it may have been cut.
        const std::string_view unit = trim(figure.substr(digits.size()));
        const bool has_unit = unit.starts_with('s') || unit.starts_with("сек") || unit.starts_with("秒");
        if (seconds && *seconds < 1e7 && has_unit && contains(digits, "."))
            times.push_back(std::llround(*seconds * second));
    }
    return times;
}

// The flags: "immediate force wait", or from version 19 "fast force wait".
std::string reason_in(std::string_view text) {
    return std::string(trim(text.substr(0, text.find_first_not_of("abcdefghijklmnopqrstuvwxyz- "))));
}

// The WAL since the checkpoint before: the first figure of the fifth part.
std::optional<double> distance_in(std::string_view text) {
    const auto parts = split(text.substr(0, 1024), ';');
    const auto kilobytes =
        parts.size() > 4 && contains(parts[4], ",") ? first_number_in(parts[4]) : std::nullopt;
    return kilobytes ? std::optional(*kilobytes * kib) : std::nullopt;
}

class ServerLogReader : public LogReader {
  public:
    explicit ServerLogReader(const ImportOptions& options) : zone_is_given_(!options.log_timezone.empty()) {}

    bool read(std::string_view line, bool indented, const std::string& file) override;
    bool lacks_its_end(std::string_view line) const override;
    bool starts_a_record(std::string_view line) const override {
        return contains(line, ",LOG,") || ServerRecordParser().parse(line, false) ||
               stamp_of_line(line.substr(0, 40));
    }
    void end_file(const std::string& file, Logs& logs) override;
    Result<void> finish(Logs& logs) override;

  private:
    struct Completion {
        std::optional<Micros> write, sync, total;  // a pager can cut them off
        std::optional<std::uint64_t> bytes;
    };
    struct Message {
        LogStamp stamp;
        Micros time = 0;  // on Logs::phase_clock
        std::string reason;
        std::optional<Completion> completion;
    };

    static Completion parse_completion(std::string_view text);
    void settle_times(Logs& logs);
    static void add_checkpoint(const Message* start, const Message& end, Logs& logs);

    bool zone_is_given_;
    ServerRecordParser parser_;
    std::vector<Message> messages_;
    std::string file_;
    std::size_t undated_ = 0;
    ServerLog told_;
};

bool ServerLogReader::lacks_its_end(std::string_view line) const {
    const auto is_in_line = [&](std::string_view phrase) { return contains(line, phrase); };
    // In French the seconds are on a line of their own.
    if (std::ranges::any_of(too_frequent_phrases, [&](auto phrase) { return line.ends_with(phrase); }))
        return true;
    // A pager's mark says that the rest is lost.
    if (contains(line, "%)") ? std::ranges::any_of(completion_phrases, is_in_line)
                             : contains(line, "point complete:"))
        return times_in(line).size() < 3 && !line.ends_with('>') && !line.ends_with('}');
    return contains(line, "LOG:") &&
           (line.ends_with("LOG:") || line.ends_with(" checkpoint") || line.ends_with(" restartpoint"));
}

ServerLogReader::Completion ServerLogReader::parse_completion(std::string_view text) {
    Completion completion;
    const std::vector<Micros> times = times_in(text);
    if (!times.empty()) completion.write = times[0];
    if (times.size() > 1) completion.sync = times[1];
    if (times.size() > 2) completion.total = std::max(times[2], times[0] + times[1]);
    if (const auto buffers = first_number_in(text); buffers && contains(text, "("))
        completion.bytes = static_cast<std::uint64_t>(*buffers) * block_size;
    return completion;
}

bool ServerLogReader::read(std::string_view line, bool indented, const std::string& file) {
    constexpr std::size_t longest_message = 2048;
    const auto record = parser_.parse(line, indented);
    if (!record) return false;
    if (!record->is_certain) return indented;
    if (file_.empty()) file_ = file;
    const std::string text = to_lower(std::string_view(record->message).substr(0, longest_message));
    const auto starting = past_phrase(text, starting_phrases, ":");
    const auto complete = past_phrase(text, completion_phrases, ":");
    const auto too_frequent = past_phrase(text, too_frequent_phrases, "");
    if (!starting && !complete && !too_frequent) return true;
    const auto stamp = stamp_of_line(record->prefix);
    if (!stamp) {
        ++undated_;
    } else if (too_frequent) {
        told_.notices.push_back(
            {*stamp,
             {.duration = std::llround(std::min(first_number_in(*too_frequent).value_or(0), 1e5) * second),
              .server = "postgres",
              .kind = "frequent_checkpoints",
              .words = "PostgreSQL warned of too short a time between checkpoints"}});
    } else if (starting) {
        messages_.push_back({.stamp = *stamp, .reason = reason_in(*starting)});
    } else {
        // Version 19 repeats the flags, with a colon after them.
        const std::string flags = reason_in(*complete);
        const bool has_flags = Scanner(*complete).take(flags + ": wrote");
        messages_.push_back({*stamp, 0, has_flags ? flags : "", parse_completion(*complete)});
        if (const auto bytes = distance_in(*complete))
            told_.figures["distance"] = std::max(told_.figures["distance"], *bytes);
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
        return !seen.emplace(message.time, message.completion ? message.completion->total.value_or(0) : -1)
                    .second;
    });
    std::ranges::stable_sort(messages_, {}, &Message::time);
}

void ServerLogReader::add_checkpoint(const Message* start, const Message& end, Logs& logs) {
    const Completion& times = *end.completion;
    // The message comes after the clean-up that follows the sync phase, so the phases count from the start.
    const Micros in_phases = times.write.value_or(0) + times.sync.value_or(0);
    const Micros total = times.total.value_or(std::max(in_phases, start ? end.time - start->time : 0));
    Micros began = start ? start->time : end.time - total;
    if (!logs.phases.empty()) began = std::max(began, logs.phases.back().time);
    const bool approximate =
        !end.stamp.has_fraction || total - in_phases > exact_enough || (!start && !times.total);
    const auto add = [&](PhaseKind kind, Micros after) -> Phase& {
        return logs.phases.emplace_back(
            Phase{.time = began + after, .kind = kind, .approximate = approximate, .may_lack_phases = true});
    };
    add(PhaseKind::checkpoint_start, 0).reason = start ? start->reason : end.reason;
    if (times.write) add(PhaseKind::sync_start, *times.write);
    if (times.sync) add(PhaseKind::sync_end, in_phases);
    add(PhaseKind::checkpoint_end, total).bytes = times.bytes;
}

Result<void> ServerLogReader::finish(Logs& logs) {
    if (file_.empty()) return {};
    const bool is_silent = messages_.empty() && told_.notices.empty();
    if (is_silent && undated_ > 0) {
        return fail(file_ + " has checkpoint lines, but no date like 2025-03-04 10:15:42 in front of them",
                    "put %m in log_line_prefix");
    }
    if (undated_ > 0) {
        logs.warnings.push_back(
            fmt::format("{}: checkpoint lines left out for lack of their date: {}", file_, undated_));
    } else if (messages_.empty()) {
        logs.warnings.push_back(
            file_ +
            " is a PostgreSQL log with no checkpoint lines: they need log_checkpoints=on, "
            "and UTF-8 unless they are in English");
    }
    if (is_silent) return {};
    told_.server = "postgres", told_.file = file_;
    logs.server_logs.push_back(std::move(told_));
    settle_times(logs);
    const Message* start = nullptr;
    std::size_t unfinished = 0;
    for (const Message& message : messages_) {
        const auto total = message.completion ? message.completion->total : std::nullopt;
        const bool matches = start && message.completion &&
                             (!total || std::abs(message.time - *total - start->time) <= 2 * second);
        if (start && !matches) ++unfinished;
        if (message.completion) add_checkpoint(matches ? start : nullptr, message, logs);
        start = message.completion ? nullptr : &message;
    }
    if (start) {
        const Micros time =
            logs.phases.empty() ? start->time : std::max(start->time, logs.phases.back().time);
        logs.phases.push_back(
            {.time = time, .reason = start->reason, .approximate = true, .may_lack_phases = true});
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
