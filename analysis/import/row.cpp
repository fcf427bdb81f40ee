#include "analysis/import/rows.h"

#include <algorithm>
#include <charconv>

#include "analysis/base/scanner.h"

namespace wbt {
namespace {

bool is_separator(char letter) {
    return letter == ' ' || letter == ',' || letter == '\t' || letter == ';';
}

std::optional<double> unusual_value(std::string_view word) {
    if (word == "skipped") return NumberRow::skipped;
    if (word == "failed" || word == "serialization" || word == "deadlock" || word == "other")
        return NumberRow::failed;
    if (word.starts_with("0x")) return NumberRow::priority;
    double value = 0;
    const auto [end, error] = std::from_chars(word.begin(), word.end(), value);
    if (error != std::errc{} || end != word.end() || !(value >= 0 && value < 1e40)) return std::nullopt;
    return value;
}

}  // namespace

// Plain integers get a loop of their own: this function is most of the time that a large log takes.
bool NumberRow::parse(std::string_view line) {
    constexpr std::ptrdiff_t safe_digits = 18;
    std::size_t count = 0;
    bool commas = false;
    for (const char *at = line.begin(), *end = line.end(); at != end;) {
        if (count == values.size()) return false;
        const char* const word = at;
        std::uint64_t whole = 0;
        for (; at != end && is_digit(*at); ++at) whole = whole * 10 + (*at - '0');
        if (at != word && at - word <= safe_digits && (at == end || is_separator(*at))) {
            values[count++] = static_cast<double>(static_cast<std::int64_t>(whole));
        } else {
            at = std::find_if(at, end, is_separator);
            const auto value = unusual_value({word, at});
            if (!value) return false;
            values[count++] = *value;
        }
        for (; at != end && is_separator(*at); ++at) commas = commas || *at == ',';
    }
    size = count;
    has_commas = commas;
    return true;
}

}  // namespace wbt
