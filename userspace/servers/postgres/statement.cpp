#include "userspace/servers/postgres/statement.h"

#include <algorithm>

#include "analysis/base/scanner.h"

namespace wbt::postgres {
namespace {

constexpr std::size_t all = std::string_view::npos;

bool starts_name(char letter) {
    return is_letter(letter) || letter == '_' || static_cast<unsigned char>(letter) >= 0x80;
}

// These give the length of the token that `text` starts with, or `all`.
std::size_t length_of_name(std::string_view text, bool with_dollars) {
    const auto goes_on = [&](char letter) {
        return starts_name(letter) || is_digit(letter) || (with_dollars && letter == '$');
    };
    return std::find_if_not(text.begin() + 1, text.end(), goes_on) - text.begin();
}

// Whether a backslash escapes the quote after it depends on a prefix, a setting and the string before, which
// this one may continue. A wrong guess would show a literal, so all the rest counts as part of it.
std::size_t length_of_string(std::string_view text) {
    for (std::size_t at = 1; (at = text.find('\'', at)) != all; at += 2) {
        if ((at - 1 - text.find_last_not_of('\\', at - 1)) % 2 == 1) return all;
        if (!text.substr(at + 1).starts_with('\'')) return at + 1;
    }
    return all;
}

std::size_t length_between(std::string_view text, std::string_view delimiter) {
    const std::size_t end = text.find(delimiter, delimiter.size());
    return end == all ? all : end + delimiter.size();
}

std::size_t length_of_comment(std::string_view text) {
    std::size_t depth = 0;
    for (std::size_t at = 0; at + 1 < text.size(); ++at) {
        const std::string_view pair = text.substr(at, 2);
        if (pair != "/*" && pair != "*/") continue;
        depth = pair == "/*" ? depth + 1 : depth - 1;
        if (++at, depth == 0) return at + 1;
    }
    return all;
}

// With hexadecimal digits, underscores and exponents.
std::size_t length_of_number(std::string_view text) {
    std::size_t at = 1;
    while (at < text.size() &&
           (is_digit(text[at]) || is_letter(text[at]) || text[at] == '_' || text[at] == '.' ||
            ((text[at] == '+' || text[at] == '-') && (text[at - 1] | 0x20) == 'e')))
        ++at;
    return at;
}

struct Token {
    enum Kind : std::uint8_t { kept, blank, literal } kind;
    std::size_t length;
};

Token first_token(std::string_view text) {
    const char first = text[0], next = text.size() > 1 ? text[1] : '\0';
    if (static_cast<unsigned char>(first) <= ' ') return {Token::blank, 1};
    if (text.starts_with("--")) return {Token::blank, text.find_first_of("\r\n")};
    if (text.starts_with("/*")) return {Token::blank, length_of_comment(text)};
    if (first == '"') return {Token::kept, length_between(text, "\"")};
    if (first == '\'') return {Token::literal, length_of_string(text)};
    if (next == '\'' && contains("bBeEnNxX", {&first, 1}))
        return {Token::literal, std::min(length_of_string(text.substr(1)), text.size()) + 1};
    if (is_digit(first) || (first == '.' && is_digit(next))) return {Token::literal, length_of_number(text)};
    if (starts_name(first)) return {Token::kept, length_of_name(text, true)};
    if (first != '$') return {Token::kept, 1};
    if (is_digit(next)) return {Token::kept, text.find_first_not_of("0123456789", 1)};
    const std::size_t tag = length_of_name(text, false);
    return {Token::literal, length_between(text, text.substr(0, tag + 1))};
}

bool ends_in_sign(std::string_view text) {
    if (!text.ends_with('-')) return false;
    const std::size_t before = text.substr(0, text.size() - 1).find_last_not_of(' ');
    return before != all && contains("+-*/=<>(,[", text.substr(before, 1));
}

}  // namespace

std::string without_literals(std::string_view statement) {
    std::string text;
    while (!statement.empty()) {
        const auto [kind, length] = first_token(statement);
        if (kind == Token::kept) text += statement.substr(0, length);
        if (kind == Token::literal && ends_in_sign(text)) text.pop_back();
        if (kind == Token::literal) text += '?';
        if (kind == Token::blank && !text.empty() && text.back() != ' ') text += ' ';
        statement.remove_prefix(std::min(length, statement.size()));
    }
    if (text.ends_with(' ')) text.pop_back();
    return text;
}

}  // namespace wbt::postgres
