#include "userspace/watch/recurrence.h"

#include <fmt/chrono.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "analysis/stats/median.h"

namespace wbt::watch {
namespace {

constexpr Micros minute = 60 * second, hour = 60 * minute, day = 24 * hour, week = 7 * day;
// Two of anything have a period.
constexpr std::size_t fewest_rounds = 3;
// Of the runs that must be on time, and of the rounds that must have one. Weekdays alone are enough.
constexpr double most = 0.6;

struct Timetable {
    Micros period, leeway;
};

Micros on_local_clock(Micros time) {
    return time + fmt::localtime(time / second).tm_gmtoff * second;
}

// One run of a job can make several incidents.
std::vector<Micros> starts_of_runs(const std::vector<Micros>& times, Micros least_pause) {
    std::vector<Micros> starts;
    for (std::size_t at = 0; at < times.size(); ++at) {
        if (at == 0 || times[at] - times[at - 1] >= least_pause) starts.push_back(on_local_clock(times[at]));
    }
    return starts;
}

// From the nearest moment that is a whole number of periods from `mark`.
Micros lateness(Micros time, Micros mark, Micros period) {
    return std::llround(std::remainder(static_cast<double>(time - mark), static_cast<double>(period)));
}

std::string timetable_words(Micros period, Micros local_time, std::size_t rounds, std::size_t of_rounds) {
    const std::tm clock = fmt::gmtime(local_time / second);
    const std::string unit = period == hour                             ? "hour"
                             : period == week                           ? fmt::format("{:%A}", clock)
                             : clock.tm_hour < 6 || clock.tm_hour >= 22 ? "night"
                                                                        : "day";
    const std::string at =
        period == hour ? fmt::format("minute {:%M}", clock) : fmt::format("{:%H:%M}", clock);
    return rounds == of_rounds ? fmt::format("every {} at {}", unit, at)
                               : fmt::format("{} of {} {}s at {}", rounds, of_rounds, unit, at);
}

std::optional<Recurrence> by_the_clock(const std::vector<Micros>& times, Timetable table) {
    const std::vector<Micros> runs = starts_of_runs(times, table.period / 8);
    std::vector<Micros> on_time;
    for (const Micros mark : runs) {
        std::vector<Micros> near;
        std::ranges::copy_if(runs, std::back_inserter(near), [&](Micros run) {
            return std::abs(lateness(run, mark, table.period)) <= table.leeway;
        });
        if (near.size() > on_time.size()) on_time = std::move(near);
    }
    if (on_time.size() < fewest_rounds) return std::nullopt;
    const Micros first = on_time.front();
    std::set<Micros> rounds;
    std::vector<Micros> delays;
    for (const Micros run : on_time) {
        delays.push_back(lateness(run, first, table.period));
        rounds.insert((run - delays.back() - first) / table.period);
    }
    const auto spanned = static_cast<std::size_t>(*rounds.rbegin() + 1);
    if (static_cast<double>(rounds.size()) < most * static_cast<double>(std::max(spanned, runs.size())))
        return std::nullopt;
    return Recurrence{table.period,
                      timetable_words(table.period, first + upper_median(delays), rounds.size(), spanned)};
}

std::string period_words(Micros period) {
    const auto in = [&](Micros unit) { return std::round(10 * to_seconds(period) / to_seconds(unit)) / 10; };
    if (period >= 2 * day - hour) return fmt::format("{} days", in(day));
    if (period >= 2 * hour - minute) return fmt::format("{} hours", in(hour));
    return period >= 100 * second ? fmt::format("{} min", in(minute))
                                  : fmt::format("{:.0f} s", to_seconds(period));
}

// As a checkpoint's timer is, whatever the time of day.
std::optional<Recurrence> by_a_timer(const std::vector<Micros>& times) {
    std::vector<Micros> gaps;
    for (std::size_t at = 1; at < times.size(); ++at) gaps.push_back(times[at] - times[at - 1]);
    const Micros usual = upper_median(gaps);
    const auto regular = static_cast<std::size_t>(
        std::ranges::count_if(gaps, [&](Micros gap) { return std::abs(gap - usual) <= usual / 10; }));
    if (usual <= 0 || regular < fewest_rounds || 4 * regular < 3 * gaps.size()) return std::nullopt;
    return Recurrence{usual, "about every " + period_words(usual)};
}

}  // namespace

std::optional<Recurrence> recurrence_of(const std::vector<Micros>& times) {
    for (const Timetable table : {Timetable{hour, 2 * minute}, {day, 15 * minute}, {week, 30 * minute}}) {
        if (auto found = by_the_clock(times, table)) return found;
    }
    return by_a_timer(times);
}

}  // namespace wbt::watch
