#include "analysis/servers/postgres/log_record.h"

#include <algorithm>
#include <array>
#include <vector>

#include "analysis/base/log_line.h"
#include "analysis/base/scanner.h"
#include "analysis/base/text.h"
#include "analysis/servers/postgres/log_wording.h"

namespace wbt::postgres {
namespace {

constexpr auto other_severities =
    std::to_array<std::string_view>({"ERROR", "WARNING", "FATAL", "PANIC", "NOTICE", "INFO", "DEBUG",
                                     "STATEMENT", "DETAIL", "HINT", "CONTEXT", "QUERY", "LOCATION"});

bool is_log_severity(std::string_view word) {
    return std::ranges::count(log_severities, trim(word)) > 0;
}

// A translated severity is in capitals too, or in another script.
bool ends_like_a_severity(std::string_view text) {
    if (text.ends_with(' ')) text.remove_suffix(1);
    return text.size() >= 3 && std::ranges::all_of(text.substr(text.size() - 3), [](char letter) {
               return (letter >= 'A' && letter <= 'Z') || static_cast<unsigned char>(letter) >= 0x80;
           });
}

std::optional<ServerRecord> parse_stderr(std::string_view line) {
    for (std::size_t colon = line.find(": "); colon != std::string_view::npos;
         colon = line.find(": ", colon + 1)) {
        const std::string_view before = line.substr(0, colon);
        const auto ends_it = [&](std::string_view word) { return before.ends_with(word); };
        // The server puts two blanks after a severity, and other programs one.
        const bool has_gap = line.substr(colon).starts_with(":  ");
        if (std::ranges::any_of(other_severities, ends_it)) return ServerRecord{.is_certain = has_gap};
        if (std::ranges::none_of(log_severities, ends_it)) {
            if (has_gap && ends_like_a_severity(before)) return ServerRecord{.is_certain = false};
            continue;
        }
        // syslog writes the tab that continues a message as #011.
        if (contains(before, "#011") || contains(before, "] \t") || without_prefix(line).starts_with('\t'))
            return ServerRecord{};
        Scanner message(line.substr(colon + 1));
        message.take("00000:");
        return ServerRecord{std::string(before), std::string(message.rest())};
    }
    return std::nullopt;
}

// The first line of a record holds all of a checkpoint message, and none of those has a quote in it.
std::optional<ServerRecord> parse_csv(std::string_view line) {
    constexpr std::size_t severity_column = 11, state_column = 12, message_column = 13;
    const std::string_view time = line.substr(line.starts_with('"') ? 1 : 0);
    if (time.size() < 20 || !is_digit(time[0]) || time[4] != '-' || time[13] != ':') return std::nullopt;
    // A spreadsheet may have saved it with another separator.
    const std::size_t first_separator = line.find_first_of(",;\t");
    if (first_separator == std::string_view::npos) return std::nullopt;
    std::vector<std::string> fields(1);
    bool quoted = false;
    for (const char letter : line) {
        if (letter == '"') {
            quoted = !quoted;
        } else if (letter != line[first_separator] || quoted) {
            fields.back() += letter;
        } else if (fields.emplace_back(); fields.size() > message_column + 1) {
            break;
        }
    }
    if (fields.size() <= message_column || contains(fields[0], "LOG:") || fields[0].size() > 32 ||
        trim(fields[state_column]).size() > 5) {
        return std::nullopt;
    }
    return ServerRecord{fields[0], is_log_severity(fields[severity_column]) ? fields[message_column] : ""};
}

// jsonlog, and the same fields as CloudNativePG nests them. No checkpoint message needs an escape.
std::optional<ServerRecord> parse_json(std::string_view line) {
    const std::string_view object = without_prefix(line);
    if (!object.starts_with('{') || !contains(object, "\"error_severity\"")) return std::nullopt;
    const auto text = [&](std::string_view quoted_key) { return field_in(object, quoted_key); };
    if (!is_log_severity(text("\"error_severity\""))) return ServerRecord{};
    const std::string_view time = text("\"log_time\"");
    return ServerRecord{std::string(time.empty() ? text("\"timestamp\"") : time),
                        std::string(text("\"message\""))};
}

}  // namespace

std::optional<ServerRecord> ServerRecordParser::parse(std::string_view line, bool indented) {
    const auto has_odd_quotes = [&] { return std::ranges::count(line, '"') % 2 == 1; };
    if (inside_quotes_) {
        inside_quotes_ = !has_odd_quotes();
        return ServerRecord{};
    }
    if (indented && after_record_) return ServerRecord{.is_certain = false};
    auto record = parse_json(line);
    if (!record && ((record = parse_csv(without_prefix(line))) || (record = parse_csv(line))))
        inside_quotes_ = has_odd_quotes();
    if (!record) record = parse_stderr(line);
    after_record_ = record && !indented;
    return record;
}

}  // namespace wbt::postgres
