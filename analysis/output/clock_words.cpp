#include "analysis/output/clock_words.h"

#include <fmt/core.h>

#include <cmath>

namespace wbt {
namespace {

std::string tenths_words(double seconds) {
    return fmt::format("{}", std::round(seconds * 10) / 10 + 0.0);
}

std::optional<Micros> stamp_of(const Report& report, double time_s) {
    const Micros origin = report.logs.has_local_dates ? report.metadata.start : report.metadata.start_unix;
    return origin == 0 ? std::nullopt : std::optional(origin + std::llround(time_s * second));
}

}  // namespace

std::optional<WallClock> wall_clock_at(const Report& report, double time_s) {
    const auto stamp = stamp_of(report, time_s);
    if (!stamp) return std::nullopt;
    if (report.logs.has_local_dates) return WallClock{*stamp};
    const ZoneTime zone = zone_at(report.zone, *stamp);
    return WallClock{*stamp + zone.offset, zone.name};
}

std::string date_words(const Report& report, double time_s) {
    const auto clock = wall_clock_at(report, time_s);
    return clock ? format_date(clock->local) + (clock->zone.empty() ? "" : " " + clock->zone) : "";
}

std::string iso_words(const Report& report, double time_s) {
    const auto stamp = stamp_of(report, time_s);
    if (!stamp) return {};
    // A log times its incidents more finely than intervals do.
    const Micros ms = report.intervals.empty() ? *stamp % second / millisecond : 0;
    std::string date = format_date(*stamp);
    date.replace(date.find(' '), 1, "T");
    return date + (ms > 0 ? fmt::format(".{:03}", ms) : "") + (report.logs.has_local_dates ? "" : "Z");
}

std::string moment_words(const Report& report, double time_s) {
    const std::string date = date_words(report, time_s);
    if (date.empty()) return tenths_words(time_s) + " s";
    const std::size_t time = date.find(' ') + 1;
    return date_words(report, report.start_s).starts_with(date.substr(0, time)) ? date.substr(time) : date;
}

std::string seconds_words(double from_s, double to_s) {
    return fmt::format("{} to {} s", tenths_words(from_s), tenths_words(to_s));
}

std::string length_words(double seconds) {
    if (seconds < 600) return seconds < 0.95 ? format_ms(seconds * 1000) : tenths_words(seconds) + " s";
    return seconds < 7200 ? tenths_words(seconds / 60) + " min" : tenths_words(seconds / 3600) + " h";
}

std::string span_words(const Report& report, double from_s, double to_s) {
    const std::string date = date_words(report, from_s);
    if (date.empty()) return seconds_words(from_s, to_s);
    return to_s > from_s ? date + ", for " + length_words(to_s - from_s) : date;
}

}  // namespace wbt
