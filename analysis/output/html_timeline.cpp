#include "analysis/output/html_parts.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>

#include "analysis/base/json.h"
#include "analysis/base/text.h"
#include "analysis/servers/profile.h"

namespace wbt {
namespace {

// With those of html_card.cpp, these keep the page of a run of any length under 5 MB.
constexpr std::size_t max_columns = 10'800;

using Reading = std::optional<double>;
using Gauge = std::function<Reading(const Interval&)>;

double length_s(const Interval& interval) {
    return std::max(interval.length_s(), 1e-3);
}

Reading mean_of(Column column, const Gauge& gauge) {
    double sum = 0, seconds = 0;
    for (const Interval& interval : column) {
        if (const Reading value = gauge(interval)) {
            sum += *value * length_s(interval);
            seconds += length_s(interval);
        }
    }
    return seconds > 0 ? Reading(sum / seconds) : std::nullopt;
}

Reading peak_of(Column column, const Gauge& gauge) {
    Reading peak;
    for (const Interval& interval : column) peak = std::max(peak, gauge(interval));
    return peak;
}

Reading trough_of(Column column, const Gauge& gauge) {
    Reading trough;
    for (const Interval& interval : column) {
        if (const Reading value = gauge(interval); value && (!trough || value < trough)) trough = value;
    }
    return trough;
}

// One value a column, or null when there is nothing to draw.
Json series(const std::vector<Column>& columns, const Gauge& gauge, decltype(mean_of) combine = mean_of) {
    Json values = Json::array();
    bool drawn = false;
    for (const Column column : columns) {
        const Reading value = combine(column, gauge);
        drawn = drawn || value.value_or(0) > 0;
        values.push_back(compact(value));
    }
    return drawn ? values : Json(nullptr);
}

// The number of the first row that is not empty, then the counts from there on.
Json heat_of(Column column) {
    std::array<std::uint64_t, HeatColumn{}.size()> counts{};
    for (const Interval& interval : column) {
        for (std::size_t row = 0; row < counts.size(); ++row) counts[row] += interval.heat[row];
    }
    std::size_t first = 0, end = counts.size();
    while (end > 0 && counts[end - 1] == 0) --end;
    while (first < end && counts[first] == 0) ++first;
    Json heat = Json::array({first});
    for (std::size_t row = first; row < end; ++row) heat.push_back(counts[row]);
    return heat;
}

void add_load(Json& data, const std::vector<Column>& columns, bool has_load) {
    const auto latency = [&](Reading Latency::*figure) -> Gauge {
        return [=](const Interval& interval) -> Reading {
            if (!has_load) return interval.sync_ms.*figure;
            return interval.load ? interval.load->latency.*figure : std::nullopt;
        };
    };
    const Gauge rate = [&](const Interval& interval) -> Reading {
        return has_load ? interval.tps() : interval.syncs_per_s();
    };
    data["rate"] = series(columns, rate);
    data["lowest_rate"] = series(columns, rate, trough_of);
    data["mean"] = series(columns, latency(&Latency::mean));
    data["highest_mean"] = series(columns, latency(&Latency::mean), peak_of);
    for (const auto& [name, figure] :
         {std::pair{"max", &Latency::max}, {"p99", &Latency::p99}, {"p95", &Latency::p95}}) {
        data["tail_name"] = name;
        data["tail"] = series(columns, latency(figure), peak_of);
        if (!data["tail"].is_null()) break;
    }
    for (const Column column : columns) data["heat"].push_back(heat_of(column));
}

// By cause, and last the waiters' own flushes.
using Amounts = std::array<double, cause_count + 1>;

// Each cause's mean, and the total and the main cause of the column's highest interval.
Json stack_data(const std::vector<Column>& columns, const std::function<Amounts(const Interval&)>& amounts) {
    const Gauge total = [&](const Interval& interval) {
        const Amounts each = amounts(interval);
        return std::accumulate(each.begin(), each.end(), 0.0) / length_s(interval);
    };
    Json stack{{"peak", series(columns, total, peak_of)}};
    for (const Column column : columns) {
        const Amounts each = amounts(*std::ranges::max_element(column, {}, total));
        stack["peak_cause"].push_back(std::ranges::max_element(each) - each.begin());
    }
    for (std::size_t cause = 0; cause < Amounts().size(); ++cause) {
        stack["means"].push_back(series(columns, [&](const Interval& interval) {
            return amounts(interval)[cause] / length_s(interval);
        }));
    }
    return stack;
}

Amounts traffic_mib(const Interval& interval) {
    Amounts each{};
    std::ranges::transform(interval.disk_bytes, each.begin(),
                           [](std::uint64_t bytes) { return static_cast<double>(bytes) / mib; });
    return each;
}

// Under group commit a backend's own commit is flushed by another.
Amounts waiting_ms(const Servers& servers, const Interval& interval) {
    Amounts each{};
    for (const Part& part : interval.blame) {
        const Origin& origin = *part.origin;
        const bool is_own =
            part.is_own_price() || (origin.cause == Cause::app_flush && !origin.dirtier &&
                                    servers.is_log(origin.path) && !servers.is_spare_log(origin.path));
        each[is_own ? cause_count : static_cast<std::size_t>(origin.cause)] += part.ms;
    }
    return each;
}

void add_causes(Json& data, const std::vector<Column>& columns, const Servers& servers) {
    for (std::size_t index = 0; index < cause_count; ++index) {
        const auto cause = static_cast<Cause>(index);
        data["causes"].push_back({{"name", name_of(cause)}, {"label", label_of(cause)}});
    }
    data["causes"].push_back({{"name", "own"}, {"label", "own flushes"}});
    data["waited"] =
        stack_data(columns, [&](const Interval& interval) { return waiting_ms(servers, interval); });
    data["traffic"] = stack_data(columns, traffic_mib);
}

void add_memory(Json& data, const std::vector<Column>& columns) {
    for (const auto& [name, field] : {std::pair{"dirty", &DirtyMemory::dirty},
                                      {"writeback", &DirtyMemory::writeback},
                                      {"background_threshold", &DirtyMemory::background_threshold},
                                      {"threshold", &DirtyMemory::threshold}}) {
        const Gauge mebibytes = [field = field](const Interval& interval) -> Reading {
            if (!interval.dirty) return std::nullopt;
            return static_cast<double>(*interval.dirty.*field) / mib;
        };
        data[name] = series(columns, mebibytes, peak_of);
    }
}

// A long run can cross a change to or from summer time.
Json clocks_data(const Report& report, const std::vector<Column>& columns) {
    Json clocks = Json::array();
    for (const Column column : columns) {
        const double start_s = column.front().start_s;
        const auto clock = wall_clock_at(report, start_s);
        if (clock && (clocks.empty() || clocks.back()["zone"] != clock->zone))
            clocks.push_back(
                {{"start", start_s}, {"origin", to_seconds(clock->local) - start_s}, {"zone", clock->zone}});
    }
    return clocks;
}

}  // namespace

Json compact(std::optional<double> value) {
    if (!value || !std::isfinite(*value)) return nullptr;
    if (std::abs(*value) >= 100 || std::abs(*value) < 0.0005) return std::llround(*value);
    const double scale = std::abs(*value) >= 10 ? 10 : std::abs(*value) >= 1 ? 100 : 1000;
    return std::round(*value * scale) / scale;
}

std::vector<Column> columns_of(std::span<const Interval> intervals, std::span<const Episode> episodes,
                               std::size_t limit) {
    // Each interval that is kept apart takes a column, and may cut the one before it short.
    constexpr std::size_t reach = 2;
    std::vector<bool> apart(intervals.size());
    for (const Episode& episode : episodes.first(std::min(episodes.size(), limit / 4 / (2 * reach + 1)))) {
        const std::size_t end = std::min(episode.worst + reach + 1, intervals.size());
        for (std::size_t at = episode.worst - std::min(episode.worst, reach); at < end; ++at)
            apart[at] = true;
    }
    const std::size_t width = intervals.size() <= limit ? 1 : intervals.size() / (limit / 2) + 1;
    std::vector<Column> columns;
    for (std::size_t first = 0, end = 0; first < intervals.size(); first = end) {
        end = first + 1;
        while (end < intervals.size() && end - first < width && !apart[first] && !apart[end]) ++end;
        columns.push_back(intervals.subspan(first, end - first));
    }
    return columns;
}

std::string timeline_data(const Report& report) {
    const std::vector<const Incident*> incidents = worst_incidents(report, most_incidents_on_a_page);
    std::vector<Episode> episodes;
    for (const Incident* incident : incidents) {
        if (incident->episode) episodes.push_back(report.episodes[*incident->episode]);
    }
    const std::vector<Column> columns = columns_of(report.intervals, episodes, max_columns);
    const bool has_load =
        std::ranges::any_of(report.intervals, [](const Interval& one) { return one.load.has_value(); });
    Json data{{"traced", report.metadata.traced},
              {"has_load", has_load},
              {"heat_of_load", report.load && report.load->histogram.count > 0},
              {"merged", columns.size() < report.intervals.size()},
              {"clocks", clocks_data(report, columns)}};
    for (const char* list : {"start", "end", "heat", "checkpoints"}) {
        data[list] = Json::array();
    }
    for (const Column column : columns) {
        data["start"].push_back(to_the_ms(column.front().start_s));
        data["end"].push_back(to_the_ms(column.back().end_s));
    }
    add_load(data, columns, has_load);
    add_causes(data, columns, Servers(report.metadata));
    add_memory(data, columns);
    for (const Checkpoint& one : report.checkpoints) {
        data["checkpoints"].push_back({to_the_ms(one.start_s), to_the_ms(one.end_s),
                                       to_the_ms(one.sync_start_s),
                                       to_the_ms(one.sync_start_s + one.sync_s)});
    }
    add_card_data(data, report, columns, incidents);
    return dump_json(data, -1);
}

}  // namespace wbt
