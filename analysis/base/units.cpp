#include "analysis/base/units.h"

#include <fmt/core.h>

#include <array>
#include <charconv>
#include <cmath>
#include <optional>
#include <span>

#include "analysis/base/text.h"

namespace wbt {
namespace {

struct Unit {
    std::string_view spellings;  // lower case; the first of the units also stands for none
    double factor;
};

constexpr std::array duration_units{
    Unit{"s sec secs second seconds", 1e6},
    Unit{"us usec", 1},
    Unit{"ms msec", 1e3},
    Unit{"m min mins minute minutes", 60e6},
    Unit{"h hr hour hours", 3600e6},
    Unit{"d day days", 86400e6},
};

constexpr std::array size_units{
    Unit{"b bytes", 1},       Unit{"k kb kib", 0x1p10}, Unit{"m mb mib", 0x1p20},
    Unit{"g gb gib", 0x1p30}, Unit{"t tb tib", 0x1p40},
};

std::optional<std::int64_t> parse_quantity(std::string_view text, std::span<const Unit> units) {
    // Far above any real use, and low enough that sums and nanoseconds cannot overflow.
    constexpr double largest = 1e15;
    text = trim(text);
    double number = 0;
    const auto [rest, error] = std::from_chars(text.begin(), text.end(), number, std::chars_format::fixed);
    if (error != std::errc{} || !(number >= 0)) return std::nullopt;
    const std::string spelling = to_lower(trim({rest, text.end()}));
    for (const Unit& unit : units) {
        if ((spelling.empty() ? &unit == units.data() : lists(unit.spellings, spelling)) &&
            number * unit.factor <= largest) {
            return std::llround(number * unit.factor);
        }
    }
    return std::nullopt;
}

std::string three_digits(double value) {
    std::string digits = fmt::format("{:.{}f}", value, value >= 99.95 ? 0 : value >= 9.995 ? 1 : 2);
    if (digits.find('.') != std::string::npos) {
        digits.erase(digits.find_last_not_of('0') + 1);
        if (digits.back() == '.') digits.pop_back();
    }
    return digits;
}

}  // namespace

Result<Micros> parse_duration(std::string_view text) {
    if (const auto value = parse_quantity(text, duration_units)) return *value;
    return fail_usage(fmt::format("'{}' is not a time", text), "write it like 10ms, 30s, 5min or 2h");
}

Result<std::uint64_t> parse_size(std::string_view text) {
    if (const auto value = parse_quantity(text, size_units)) return static_cast<std::uint64_t>(*value);
    return fail_usage(fmt::format("'{}' is not a size", text), "write it like 8192, 256kB, 16MB or 1GiB");
}

std::string format_ms(double ms) {
    if (ms >= 999.5) return three_digits(ms / 1000) + " s";
    if (ms > 0 && ms < 0.01) return three_digits(ms * 1000) + " us";
    return three_digits(ms) + " ms";
}

std::string figure_text(double value) {
    const double size = std::abs(value);
    if (size < 0.0005) return "0";
    if (size >= 1e7) return fmt::format("{:.1e}", value);
    return fmt::format("{:.{}f}", value, size >= 99.95 ? 0 : size >= 9.995 ? 1 : size >= 0.9995 ? 2 : 3);
}

std::string format_bytes(std::uint64_t bytes) {
    constexpr std::array names{"B", "KiB", "MiB", "GiB", "TiB"};
    auto value = static_cast<double>(bytes);
    std::size_t unit = 0;
    for (; value >= 1024 && unit + 1 < names.size(); ++unit) value /= 1024;
    return three_digits(value) + " " + names[unit];
}

}  // namespace wbt
