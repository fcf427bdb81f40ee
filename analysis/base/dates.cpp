#include "analysis/base/dates.h"

#include <absl/strings/ascii.h>
#include <absl/time/time.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <ctime>

#include "analysis/base/scanner.h"
#include "analysis/base/text.h"

namespace wbt {
namespace {

constexpr Micros minute = 60 * second;
constexpr absl::CivilSecond epoch(1970, 1, 1, 0, 0, 0);

struct Abbreviation {
    std::string_view name;
    int minutes_east;
};

// Those of the tz database that have one meaning today. CST, CDT, IST and PST have several.
constexpr auto abbreviations = std::to_array<Abbreviation>({
    {"utc", 0},     {"gmt", 0},    {"z", 0},      {"wet", 0},    {"west", 60},  {"bst", 60},   {"cet", 60},
    {"cest", 120},  {"met", 60},   {"mest", 120}, {"eet", 120},  {"eest", 180}, {"msk", 180},  {"wat", 60},
    {"cat", 120},   {"sast", 120}, {"eat", 180},  {"idt", 180},  {"pkt", 300},  {"wib", 420},  {"wita", 480},
    {"wit", 540},   {"hkt", 480},  {"awst", 480}, {"jst", 540},  {"kst", 540},  {"acst", 570}, {"acdt", 630},
    {"aest", 600},  {"aedt", 660}, {"nzst", 720}, {"nzdt", 780}, {"nst", -210}, {"ndt", -150}, {"ast", -240},
    {"adt", -180},  {"est", -300}, {"edt", -240}, {"mst", -420}, {"mdt", -360}, {"pdt", -420}, {"akst", -540},
    {"akdt", -480}, {"hst", -600},
});

std::string_view take_while(std::string_view& text, bool (*belongs)(char)) {
    const std::string_view taken(text.begin(), std::ranges::find_if_not(text, belongs));
    text.remove_prefix(taken.size());
    return taken;
}

// "+03", "-0330", "+05:30"; the rest of the text is left.
std::optional<Micros> take_offset(std::string_view& text) {
    if (!text.starts_with('+') && !text.starts_with('-')) return std::nullopt;
    std::string_view rest = text.substr(1);
    std::string digits(take_while(rest, is_digit));
    // In a prefix like "%t:%r" a colon and an address follow the zone.
    for (const std::string_view minutes : {":00", ":30", ":45"}) {
        if (digits.size() <= 2 && rest.starts_with(minutes) && rest.find_first_of(".0123456789", 3) != 3) {
            digits += minutes.substr(1);
            rest.remove_prefix(3);
        }
    }
    if (digits.empty() || digits.size() > 4) return std::nullopt;
    const int value = std::stoi(digits);
    const Micros offset = (digits.size() <= 2 ? value * 60 : value / 100 * 60 + value % 100) * minute;
    if (offset > 15 * 60 * minute) return std::nullopt;
    const bool west = text.front() == '-';
    text = rest;
    return west ? -offset : offset;
}

std::optional<Micros> offset_of(std::string_view zone) {
    const std::string name = to_lower(zone);
    const auto known = std::ranges::find(abbreviations, name, &Abbreviation::name);
    if (known != abbreviations.end()) return known->minutes_east * minute;
    const auto offset = take_offset(zone);
    return zone.empty() ? offset : std::nullopt;
}

std::optional<absl::TimeZone> rules_of(const std::string& zone) {
    if (to_lower(zone) == "local") return absl::LocalTimeZone();
    absl::TimeZone rules;
    return contains(zone, "/") && absl::LoadTimeZone(zone, &rules) ? std::optional(rules) : std::nullopt;
}

void read_fraction(std::string_view& text, LogStamp& stamp) {
    if (text.size() < 2 || text[0] != '.' || !is_digit(text[1])) return;
    text.remove_prefix(1);
    Micros unit = second;
    for (const char digit : take_while(text, is_digit)) stamp.local += (digit - '0') * (unit /= 10);
    stamp.has_fraction = true;
}

void read_zone(std::string_view text, LogStamp& stamp) {
    if (text.starts_with(' ')) text.remove_prefix(1);
    stamp.offset = take_offset(text);
    if (stamp.offset) return;
    const std::string_view word =
        take_while(text, [](char letter) { return letter >= 'A' && letter <= 'Z'; });
    // A lone letter is a severity.
    if (word.size() > 5 || word == "LOG" || (word.size() == 1 && word != "Z")) return;
    stamp.zone = word;
    stamp.offset = offset_of(word);
}

std::optional<LogStamp> date_at(std::string_view text, const char* format, bool has_year) {
    constexpr std::size_t longest_date = 64;
    const std::string copy(text.substr(0, longest_date));
    std::tm fields{.tm_year = 100};
    const char* const end = strptime(copy.c_str(), format, &fields);
    if (end == nullptr || fields.tm_year < 70) return std::nullopt;
    LogStamp stamp{.local = timegm(&fields) * second, .has_year = has_year};
    std::string_view rest(end);
    read_fraction(rest, stamp);
    if (has_year) read_zone(rest, stamp);
    return stamp;
}

std::optional<LogStamp> stamp_at(std::string_view text) {
    if (is_letter(text.front())) return date_at(text, "%b %d %T", false);
    std::string_view rest = text;
    const std::string_view digits = take_while(rest, is_digit);
    if (digits.size() == 4) {
        for (const char* format : {"%Y-%m-%d %T", "%Y-%m-%dT%T", "%Y/%m/%d %T", "%Y/%m/%d-%T"}) {
            if (auto stamp = date_at(text, format, true)) return stamp;
        }
    }
    if (digits.size() == 6 && rest.starts_with(' ')) return date_at(text, "%y%m%d %T", true);
    if (digits.size() == 2 && rest.starts_with(' ')) {
        auto stamp = date_at(text, "%d %b %Y %T", true);
        return stamp ? stamp : date_at(text, "%d %b %T", false);
    }
    if (digits.size() != 10 || !rest.starts_with('.')) return std::nullopt;
    LogStamp stamp{.local = std::stoll(std::string(digits)) * second, .is_epoch = true, .offset = 0};
    read_fraction(rest, stamp);
    return stamp;
}

std::optional<ClockTime> clock_time_as(const std::string& typed, const std::string& format) {
    std::tm fields{.tm_mday = 1, .tm_year = 100};
    const char* const end = strptime(typed.c_str(), format.c_str(), &fields);
    // "America" is no AM.
    if (end == nullptr || *end == ':' || (format.ends_with("%p") && is_letter(*end))) return std::nullopt;
    LogStamp stamp{.has_year = contains(format, "%Y")};
    std::string_view rest(end);
    read_fraction(rest, stamp);
    // date(1) puts the year after the zone, and Go a name after the offset.
    std::string zone;
    for (const std::string_view word : split(trim(rest), ' ')) {
        if (const auto year = number_in<int>(word); year > 1970 && !stamp.has_year) {
            fields.tm_year = *year - 1900, stamp.has_year = true;
        } else if (zone.empty()) {
            zone = word;
        }
    }
    const int day = fields.tm_mday;
    const Micros local = timegm(&fields) * second + stamp.local;
    if (local < 0 || fields.tm_mday != day) return std::nullopt;
    return ClockTime{local, stamp.has_year, contains(format, "%d"), zone};
}

}  // namespace

std::optional<LogStamp> find_stamp(std::string_view text) {
    const auto rank = [](const LogStamp& stamp) {
        return std::tuple(stamp.offset.has_value(), stamp.has_year, stamp.has_fraction);
    };
    const auto in_word = [](char letter) { return is_digit(letter) || is_letter(letter); };
    std::optional<LogStamp> best;
    for (std::size_t at = 0; at < text.size(); ++at) {
        if (!in_word(text[at]) || (at > 0 && in_word(text[at - 1]))) continue;
        const auto stamp = stamp_at(text.substr(at));
        if (stamp && (!best || rank(*stamp) > rank(*best))) best = stamp;
    }
    return best;
}

std::optional<ClockTime> parse_clock_time(std::string_view text) {
    std::string typed(trim(text));
    std::ranges::replace(typed, ',', '.');
    for (const double unit : {second, millisecond}) {
        const double unix_time = number_in<double>(typed).value_or(0) * unit;
        if (unix_time >= 1e15 && unix_time < 1e16)
            return ClockTime{.local = std::llround(unix_time), .zone = "UTC"};
    }
    for (const std::string_view day :
         {"%Y-%m-%d ", "%Y-%m-%dT", "%Y/%m/%d ", "%Y/%m/%d-", "%d %b %Y ", "%a %b %d ", "%b %d ", ""}) {
        for (const char* time : {"%I:%M:%S %p", "%I:%M %p", "%T", "%R"}) {
            if (auto found = clock_time_as(typed, std::string(day) + time)) return found;
        }
    }
    return std::nullopt;
}

Result<Micros> ClockTime::unix_time(const std::string& usual_zone, Micros near) const {
    constexpr Micros day = 86400 * second;
    const std::string& meant = zone.empty() ? usual_zone : zone;
    const Micros local_near = near + zone_at(meant, near).offset;
    const Micros days = has_day ? 0 : std::llround(static_cast<double>(local_near - local) / day);
    return local_to_unix(has_year || !has_day ? local + days * day : in_year_near(local, local_near), meant,
                         "the time");
}

Result<Micros> local_to_unix(Micros local, const std::string& zone, const std::string& option) {
    if (const auto offset = offset_of(zone)) return local - *offset;
    if (const auto rules = rules_of(zone))
        return absl::ToUnixMicros(absl::FromCivil(epoch + local / second, *rules)) + local % second;
    if (!contains(zone, "/")) {
        return fail_usage("'" + zone + "' is not a time zone with one meaning",
                          "give " + option + " a name like America/Chicago, or an offset like +05:30");
    }
    return fail_usage("'" + zone + "' is not a time zone in this machine's /usr/share/zoneinfo",
                      "check the name, install tzdata, or give " + option + " an offset like +05:30");
}

ZoneTime zone_at(const std::string& zone, Micros unix_time) {
    const auto offset = offset_of(zone);
    const auto rules = offset ? absl::FixedTimeZone(static_cast<int>(*offset / second)) : rules_of(zone);
    if (!rules) return {};
    const absl::TimeZone::CivilInfo then = rules->At(absl::FromUnixMicros(unix_time));
    const bool is_abbreviation = offset && zone.size() > 1 && is_letter(zone[0]);
    return {then.offset * second, is_abbreviation ? absl::AsciiStrToUpper(zone) : then.zone_abbr};
}

Micros nearest_zone_offset(Micros ahead) {
    constexpr Micros finest_zone = 900 * second;
    return std::llround(static_cast<double>(ahead) / finest_zone) * finest_zone;
}

Micros in_year_near(Micros local, Micros near) {
    const absl::CivilSecond day = epoch + local / second;
    const auto in_year = [&](absl::civil_year_t year) {
        const absl::CivilSecond moved(year, day.month(), day.day(), day.hour(), day.minute(), day.second());
        return (moved - epoch) * second + local % second;
    };
    const absl::civil_year_t year = (epoch + near / second).year();
    const std::array candidates{in_year(year - 1), in_year(year), in_year(year + 1)};
    return std::ranges::min(candidates, {}, [&](Micros time) { return std::abs(time - near); });
}

std::string format_date(Micros time) {
    return absl::FormatTime("%Y-%m-%d %H:%M:%S", absl::FromUnixSeconds(time / second), absl::UTCTimeZone());
}

}  // namespace wbt
