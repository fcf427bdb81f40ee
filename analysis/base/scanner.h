#pragma once

#include <charconv>
#include <cmath>
#include <optional>
#include <string_view>

namespace wbt {

constexpr bool is_digit(char letter) {
    return letter >= '0' && letter <= '9';
}

constexpr bool is_letter(char letter) {
    return (letter >= 'a' && letter <= 'z') || (letter >= 'A' && letter <= 'Z');
}

constexpr bool contains(std::string_view text, std::string_view piece) {
    return text.find(piece) != std::string_view::npos;
}

constexpr bool made_of(std::string_view word, std::string_view letters) {
    return !word.empty() && word.find_first_not_of(letters) == std::string_view::npos;
}

// Takes words and numbers from the front of a line, whatever blanks lie between. A step that fails
// takes nothing.
class Scanner {
  public:
    explicit Scanner(std::string_view text) : rest_(text) {}

    std::string_view rest() const { return rest_; }

    // A space in `words` matches any number of blanks.
    bool take(std::string_view words) {
        std::string_view rest = without_blanks(rest_);
        for (const char letter : words) {
            if (letter == ' ') {
                rest = without_blanks(rest);
            } else if (rest.starts_with(letter)) {
                rest.remove_prefix(1);
            } else {
                return false;
            }
        }
        rest_ = rest;
        return true;
    }

    // Goes past the next `text`.
    bool find(std::string_view text) {
        const std::size_t at = rest_.find(text);
        if (at != std::string_view::npos) rest_.remove_prefix(at + text.size());
        return at != std::string_view::npos;
    }

    // A time, count or rate. The spellings of NaN and infinity, and values that no measurement has, give NaN.
    std::optional<double> figure() {
        const std::string_view rest = without_blanks(rest_);
        double value = 0;
        const auto [end, error] = std::from_chars(rest.begin(), rest.end(), value, std::chars_format::fixed);
        if (error != std::errc{}) return std::nullopt;
        rest_ = {end, rest.end()};
        return value >= 0 && value < 1e12 ? value : std::nan("");
    }

    // A figure that is not NaN.
    std::optional<double> number() {
        const auto value = figure();
        return value && !std::isnan(*value) ? value : std::nullopt;
    }

    // The number between two pieces of text.
    std::optional<double> between(std::string_view before, std::string_view after) {
        Scanner trial = *this;
        const auto value = trial.take(before) ? trial.number() : std::nullopt;
        if (!value || (!after.empty() && !trial.take(after))) return std::nullopt;
        *this = trial;
        return value;
    }

  private:
    static std::string_view without_blanks(std::string_view text) {
        while (text.starts_with(' ') || text.starts_with('\t')) text.remove_prefix(1);
        return text;
    }

    std::string_view rest_;
};

// The number that follows the first `label` in `text`.
inline std::optional<double> number_after(std::string_view text, std::string_view label) {
    Scanner scanner(text);
    return scanner.find(label) ? scanner.number() : std::nullopt;
}

}  // namespace wbt
