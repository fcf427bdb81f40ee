#include "analysis/base/log_line.h"

#include "analysis/base/scanner.h"

namespace wbt {
namespace {

constexpr std::size_t longest_prefix = 512;

std::string_view past(std::string_view text, std::string_view letters) {
    return text.substr(std::min(text.find_first_not_of(letters), text.size()));
}

std::string_view past_word(std::string_view text) {
    return past(text.substr(std::min(text.find_first_of(" \t,"), text.size())), " \t,");
}

// "db-1  | " and "[pod/db-0/db] "
std::string_view past_container(std::string_view line) {
    if (line.starts_with("[pod/")) return past_word(line);
    return past_word(line).starts_with("| ") ? past_word(line).substr(2) : line;
}

// "2025-03-04T10:15:42.118Z stderr F "
std::string_view past_iso_date(std::string_view line) {
    if (line.size() < 20 || !is_digit(line[0]) || line[10] != 'T' || line[13] != ':') return line;
    line = past_word(line);
    return line.starts_with("stdout F ") || line.starts_with("stderr F ") ? line.substr(9) : line;
}

// "Mar  4 10:15:42 host program[42]: "
std::string_view past_syslog_tag(std::string_view line) {
    const std::size_t close = line.substr(0, longest_prefix / 4).find("]: ");
    const std::size_t open = line.rfind('[', close);
    if (close == std::string_view::npos || open == std::string_view::npos || open == 0) return line;
    const bool is_tag = (is_letter(line[open - 1]) || is_digit(line[open - 1])) &&
                        made_of(line.substr(open + 1, close - open - 1), "0123456789");
    return is_tag ? line.substr(close + 3) : line;
}

}  // namespace

std::string_view without_prefix(std::string_view line) {
    return past_syslog_tag(past_iso_date(past_container(line)));
}

std::optional<LogStamp> stamp_of_line(std::string_view line) {
    constexpr Micros widest_zone = 15 * 3600 * second;
    line = line.substr(0, longest_prefix);
    const std::string_view message = without_prefix(line);
    auto own = find_stamp(message);
    if (own && own->offset) return own;
    auto outer = find_stamp(line.substr(0, line.size() - message.size()));
    if (!own || !outer) return own ? own : outer;
    if (!own->has_year && outer->has_year) return outer;
    if (!outer->offset) return own;
    const Micros ahead = own->local - (outer->local - *outer->offset);
    if (std::abs(ahead) < widest_zone) own->offset = nearest_zone_offset(ahead);
    return own;
}

std::string_view field_in(std::string_view text, std::string_view key) {
    for (std::size_t at = text.find(key); at != std::string_view::npos; at = text.find(key, at + 1)) {
        if (at > 0 && (is_letter(text[at - 1]) || text[at - 1] == '-' || text[at - 1] == '_')) continue;
        std::string_view rest = past(text.substr(at + key.size()), "\\\" ");
        if (!rest.starts_with(':')) continue;
        rest = past(rest.substr(1), " ");
        const std::string_view value = past(rest, "\\\"");
        return value.substr(0, value.find_first_of(value.size() < rest.size() ? "\\\"" : ",} "));
    }
    return {};
}

}  // namespace wbt
