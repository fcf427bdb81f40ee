#include "analysis/base/text.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <nlohmann/json.hpp>
#include "analysis/base/named_enum.h"

namespace wbt {
namespace {

bool is_continuation(char byte) {
    return (static_cast<unsigned char>(byte) & 0xc0) == 0x80;
}

// C1 controls, line separators and bidirectional overrides.
bool steers_terminal(std::string_view character) {
    const auto within = [&](std::string_view first, std::string_view last) {
        return character >= first && character <= last;
    };
    return within("\xc2\x80", "\xc2\x9f") || within("\xe2\x80\xa8", "\xe2\x80\xae") ||
           within("\xe2\x81\xa6", "\xe2\x81\xa9");
}

}  // namespace

std::string_view trim(std::string_view text) {
    constexpr std::string_view blanks = " \t\r\n";
    const std::size_t first = text.find_first_not_of(blanks);
    if (first == std::string_view::npos) return text.substr(text.size());
    return text.substr(first, text.find_last_not_of(blanks) - first + 1);
}

std::string to_lower(std::string_view text) {
    std::string lower(text);
    for (char& letter : lower) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
    return lower;
}

std::vector<std::string_view> split(std::string_view text, char separator) {
    std::vector<std::string_view> pieces;
    while (!text.empty()) {
        const std::size_t length = std::min(text.find(separator), text.size());
        if (length > 0) pieces.push_back(text.substr(0, length));
        text.remove_prefix(std::min(length + 1, text.size()));
    }
    return pieces;
}

std::string counted(std::uint64_t count, std::string_view noun) {
    return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

bool lists(std::string_view words, std::string_view word) {
    if (word.empty() || word.find(' ') != std::string_view::npos) return false;
    for (std::size_t at = words.find(word); at != std::string_view::npos; at = words.find(word, at + 1)) {
        const std::size_t end = at + word.size();
        if ((at == 0 || words[at - 1] == ' ') && (end == words.size() || words[end] == ' ')) return true;
    }
    return false;
}

std::vector<std::string> enumerator_names(std::string_view list) {
    std::vector<std::string> names;
    for (const std::string_view word : split(list, ',')) {
        std::string& name = names.emplace_back(trim(word) == "none" ? "" : trim(word));
        if (name.ends_with('_')) name.pop_back();
        if (const std::size_t dot = name.find("_dot_"); dot != std::string::npos) name.replace(dot, 5, ".");
    }
    return names;
}

bool is_within(std::string_view path, std::string_view directory) {
    if (directory.ends_with('/')) directory.remove_suffix(1);
    return path.starts_with(directory) && (path.size() == directory.size() || path[directory.size()] == '/');
}

std::string_view as_prefix(std::string_view directory) {
    return directory == "/" ? "" : directory;
}

std::string_view below(std::string_view path, std::string_view directory) {
    if (!path.starts_with(directory) || !path.substr(directory.size()).starts_with('/')) return "";
    return path.substr(directory.size() + 1);
}

std::string_view common_directory(std::string_view one, std::string_view other) {
    while (!one.empty() && !is_within(other, one)) {
        const std::size_t slash = one.rfind('/');
        one = one.substr(0, slash == std::string_view::npos ? 0 : slash);
    }
    return one;
}

std::string valid_utf8(std::string_view text) {
    using nlohmann::json;
    return json::parse(json(text).dump(-1, ' ', false, json::error_handler_t::replace)).get<std::string>();
}

std::string printable(std::string_view text) {
    const std::string valid = valid_utf8(text);
    std::string shown;
    for (std::size_t at = 0; at < valid.size();) {
        std::size_t length = 1;
        while (at + length < valid.size() && is_continuation(valid[at + length])) ++length;
        const std::string_view character = std::string_view(valid).substr(at, length);
        const auto first = static_cast<unsigned char>(character[0]);
        if (first == '\n') {
            shown += "\\n";
        } else if (first < ' ' || first == 0x7f || steers_terminal(character)) {
            for (const char byte : character)
                shown += fmt::format("\\x{:02x}", static_cast<unsigned char>(byte));
        } else {
            shown += character;
        }
        at += length;
    }
    return shown;
}

std::string shell_quoted(std::string_view word) {
    const auto plain = [](unsigned char c) {
        return std::isalnum(c) != 0 || std::string_view("-_./:,+%@").find(c) != std::string_view::npos;
    };
    if (!word.empty() && std::ranges::all_of(word, plain)) return std::string(word);
    std::string quoted = "'";
    for (const char c : word) quoted += c == '\'' ? std::string("'\\''") : std::string(1, c);
    return quoted + "'";
}

std::size_t display_width(std::string_view text) {
    return text.size() - std::ranges::count_if(text, is_continuation);
}

std::string wrap(std::string_view lead, std::string_view text, std::size_t width) {
    const std::size_t indent = display_width(lead);
    std::string lines(lead);
    std::size_t column = indent;
    for (const std::string_view word : split(text, ' ')) {
        if (column > indent && column + 1 + display_width(word) > width) {
            lines += '\n' + std::string(indent, ' ');
            column = indent;
        } else if (column > indent) {
            lines += ' ';
            ++column;
        }
        lines += word;
        column += display_width(word);
    }
    return lines + '\n';
}

}  // namespace wbt
