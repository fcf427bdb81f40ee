#include "analysis/servers/postgres/log_record.h"

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>
#include <vector>

#include "analysis/base/scanner.h"
#include "analysis/base/text.h"

namespace wbt::postgres {
namespace {

constexpr auto severities =
    std::to_array<std::string_view>({"LOG", "ERROR", "WARNING", "FATAL", "PANIC", "NOTICE", "INFO", "DEBUG",
                                     "STATEMENT", "DETAIL", "HINT", "CONTEXT", "QUERY", "LOCATION"});

std::optional<ServerRecord> parse_stderr(std::string_view line) {
    for (std::size_t colon = line.find(": "); colon != std::string_view::npos;
         colon = line.find(": ", colon + 1)) {
        const std::string_view before = line.substr(0, colon);
        const auto severity =
            std::ranges::find_if(severities, [&](auto word) { return before.ends_with(word); });
        if (severity == severities.end()) continue;
        // syslog writes the tab that continues a message as #011.
        if (*severity != "LOG" || contains(before, "#011") || contains(before, "] \t")) return ServerRecord{};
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
    if (fields.size() <= message_column || fields[0].size() > 32 || trim(fields[state_column]).size() > 5) {
        return std::nullopt;
    }
    return ServerRecord{fields[0], trim(fields[severity_column]) == "LOG" ? fields[message_column] : ""};
}

std::optional<ServerRecord> parse_json(std::string_view line) {
    if (!line.starts_with('{') || !contains(line, "\"error_severity\"")) return std::nullopt;
    if (!contains(line, "point ")) return ServerRecord{};
    const auto object = nlohmann::json::parse(line, nullptr, false);
    const auto text = [&](const char* key) {
        const auto value = object.find(key);
        return value != object.end() && value->is_string() ? value->get<std::string>() : "";
    };
    return ServerRecord{text("timestamp"), text("error_severity") == "LOG" ? text("message") : ""};
}

}  // namespace

std::optional<ServerRecord> ServerRecordParser::parse(std::string_view line, bool indented) {
    const auto has_odd_quotes = [&] { return std::ranges::count(line, '"') % 2 == 1; };
    if (inside_quotes_) {
        inside_quotes_ = !has_odd_quotes();
        return ServerRecord{};
    }
    if (indented && after_record_) return ServerRecord{};
    auto record = parse_json(line);
    if (!record && (record = parse_csv(line))) inside_quotes_ = has_odd_quotes();
    if (!record) record = parse_stderr(line);
    after_record_ = record && !indented;
    return record;
}

}  // namespace wbt::postgres
