#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace wbt {

std::string_view trim(std::string_view text);
std::string to_lower(std::string_view text);

// The non-empty pieces between separators.
std::vector<std::string_view> split(std::string_view text, char separator);

// Whether `word` is among the blank-separated `words`.
bool lists(std::string_view words, std::string_view word);

// Whether `path` is `directory` or lies below it.
bool is_within(std::string_view path, std::string_view directory);

// What follows `directory` and its slash in `path`; empty when it lies elsewhere.
std::string_view below(std::string_view path, std::string_view directory);

// Replaces bytes that are not UTF-8 with U+FFFD.
std::string valid_utf8(std::string_view text);

// An untrusted name as one harmless line: valid UTF-8, with control characters and the marks that
// reorder text written as escapes.
std::string printable(std::string_view text);

// Terminal columns, counting one per code point.
std::size_t display_width(std::string_view text);

// Breaks text at spaces into lines of at most `width` columns, each ending in a newline. The first
// starts with `lead`, and the rest are indented as far.
std::string wrap(std::string_view lead, std::string_view text, std::size_t width);

}  // namespace wbt
