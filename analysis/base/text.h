#pragma once

#include <charconv>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace wbt {

std::string_view trim(std::string_view text);
std::string to_lower(std::string_view text);

// The non-empty pieces between separators.
std::vector<std::string_view> split(std::string_view text, char separator);

// 0 when the text does not start with one.
template <class T>
T leading_number(std::string_view text, int base = 10) {
    T number = 0;
    std::from_chars(text.begin(), text.end(), number, base);
    return number;
}

// Nothing unless all of the text is the number.
template <class T>
std::optional<T> number_in(std::string_view text) {
    T number = 0;
    const auto [rest, error] = std::from_chars(text.begin(), text.end(), number);
    return error == std::errc{} && rest == text.end() ? std::optional(number) : std::nullopt;
}

// "1 stall", "3 stalls".
std::string counted(std::uint64_t count, std::string_view noun);

// Whether `word` is among the blank-separated `words`.
bool lists(std::string_view words, std::string_view word);

// Whether `path` is `directory` or lies below it.
bool is_within(std::string_view path, std::string_view directory);

// `directory` as the start of a longer path: the root is empty, since a slash will follow.
std::string_view as_prefix(std::string_view directory);

// What follows `directory` and its slash in `path`; empty when it lies elsewhere.
std::string_view below(std::string_view path, std::string_view directory);

// The longest start of `one` that both paths lie within. It is `one` when they are equal, and can be empty.
std::string_view common_directory(std::string_view one, std::string_view other);

// Replaces bytes that are not UTF-8 with U+FFFD.
std::string valid_utf8(std::string_view text);

// An untrusted name as one harmless line: valid UTF-8, with control characters and the marks that
// reorder text written as escapes.
std::string printable(std::string_view text);

// One word for /bin/sh, whatever it holds.
std::string shell_quoted(std::string_view word);

// Terminal columns, counting one per code point.
std::size_t display_width(std::string_view text);

// Breaks text at spaces into lines of at most `width` columns, each ending in a newline. The first
// starts with `lead`, and the rest are indented as far.
std::string wrap(std::string_view lead, std::string_view text, std::size_t width);

}  // namespace wbt
