#include "analysis/output/html_parts.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>
#include <unordered_map>

#include "analysis/base/json.h"
#include "analysis/base/text.h"
#include "analysis/report/parts.h"

namespace wbt {
namespace {

// Together these keep the page of a run of any length under 5 MB.
constexpr std::size_t max_columns = 10'800;
constexpr std::size_t max_stalls = 1000;
constexpr std::size_t max_parts = 5;
constexpr std::size_t max_frames = 24;

using Reading = std::optional<double>;
using Gauge = std::function<Reading(const Interval&)>;

// Three significant digits, or a whole number.
Json compact(Reading value) {
    if (!value || !std::isfinite(*value)) return nullptr;
    if (std::abs(*value) >= 100 || std::abs(*value) < 0.0005) return std::llround(*value);
    const double scale = std::abs(*value) >= 10 ? 10 : std::abs(*value) >= 1 ? 100 : 1000;
    return std::round(*value * scale) / scale;
}

double to_the_ms(double seconds) {
    return std::round(seconds * 1000) / 1000;
}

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

// Each cause's mean, and the total and the main cause of the column's highest interval.
Json stack_data(const std::vector<Column>& columns, PerCause<double> (*amounts)(const Interval&)) {
    const Gauge total = [&](const Interval& interval) {
        const PerCause<double> each = amounts(interval);
        return std::accumulate(each.begin(), each.end(), 0.0) / length_s(interval);
    };
    Json stack{{"peak", series(columns, total, peak_of)}};
    for (const Column column : columns) {
        const PerCause<double> each = amounts(*std::ranges::max_element(column, {}, total));
        stack["peak_cause"].push_back(std::ranges::max_element(each) - each.begin());
    }
    for (std::size_t cause = 0; cause < cause_count; ++cause) {
        stack["means"].push_back(series(columns, [&](const Interval& interval) {
            return amounts(interval)[cause] / length_s(interval);
        }));
    }
    return stack;
}

PerCause<double> traffic_mib(const Interval& interval) {
    PerCause<double> each{};
    std::ranges::transform(interval.disk_bytes, each.begin(),
                           [](std::uint64_t bytes) { return static_cast<double>(bytes) / mib; });
    return each;
}

void add_causes(Json& data, const std::vector<Column>& columns) {
    for (std::size_t index = 0; index < cause_count; ++index) {
        const auto cause = static_cast<Cause>(index);
        data["causes"].push_back({{"name", name_of(cause)}, {"label", label_of(cause)}});
    }
    data["waited"] =
        stack_data(columns, [](const Interval& interval) { return sum_by_cause(interval.blame); });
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

// Names, stacks and advice repeat from stall to stall, so each text is stored once.
class Texts {
  public:
    std::size_t line(std::string_view untrusted) { return intern(printable(untrusted)); }

    std::size_t stack(const StackRef& stack) {
        std::string lines;
        for (std::size_t at = 0; stack && at < std::min(stack->frames.size(), max_frames); ++at) {
            lines += printable(stack->frames[at]) + '\n';
        }
        return intern(lines);
    }

    const std::vector<std::string>& all() const { return texts_; }

  private:
    std::size_t intern(const std::string& text) {
        const auto [entry, added] = numbers_.try_emplace(text, texts_.size());
        if (added) texts_.push_back(text);
        return entry->second;
    }

    std::unordered_map<std::string, std::size_t> numbers_;
    std::vector<std::string> texts_;
};

Json parts_data(const Report& report, const std::vector<Part>& parts, double whole_ms, Texts& texts) {
    Json data = Json::array();
    for (const Part& part : parts) {
        if (data.size() == max_parts || part.ms < whole_ms / 200) break;
        data.push_back({static_cast<int>(part.origin->cause), compact(100 * part.ms / whole_ms),
                        texts.line(cause_words(*part.origin)),
                        texts.line(source_words(report.metadata, part)),
                        texts.stack(part.origin->user_stack)});
    }
    return data;
}

Json stall_data(const Report& report, const Stall& stall, Texts& texts) {
    Json advice = Json::array();
    for (const Advice& piece : stall.advice) {
        advice.push_back({texts.line(piece.action), texts.line(piece.evidence)});
    }
    return {{"start", to_the_ms(stall.start_s)},
            {"ms", compact(stall.duration_ms)},
            {"process", texts.line(task_words(*stall.site->process, stall.site->task))},
            {"call", texts.line(call_words(report.metadata, *stall.site))},
            {"note", texts.line(stall.unfinished ? "unfinished"
                                : stall.inferred ? "inferred"
                                                 : "")},
            {"own", !stall.blame.empty() && stall.blame[0].is_by_itself()},
            {"waits", texts.line(waits_words(stall, 1.0 / 200))},
            {"blame", parts_data(report, stall.blame, stall.duration_ms, texts)},
            {"stack", texts.stack(stall.stack)},
            {"advice", advice}};
}

// The longest stall of each episode, then the longest of the rest; longest first.
std::vector<const Stall*> shown_stalls(const Report& report, std::span<const Episode> episodes) {
    std::vector<bool> wanted(report.stalls.size());
    for (const Episode& episode : episodes) {
        const auto longest = std::ranges::find_if(report.stalls, [&](const Stall& stall) {
            return stall.start_s < report.intervals[episode.last].end_s &&
                   stall.start_s + stall.duration_ms / 1000 > report.intervals[episode.first].start_s;
        });
        if (longest != report.stalls.end()) wanted[longest - report.stalls.begin()] = true;
    }
    auto spare = static_cast<std::ptrdiff_t>(max_stalls) - std::count(wanted.begin(), wanted.end(), true);
    std::vector<const Stall*> shown;
    for (std::size_t at = 0; at < wanted.size(); ++at) {
        if (wanted[at] || spare-- > 0) shown.push_back(&report.stalls[at]);
    }
    return shown;
}

Json spike_data(const Report& report, const Episode& episode, Texts& texts) {
    const Interval& worst = report.intervals[episode.worst];
    return {{"start", to_the_ms(report.intervals[episode.first].start_s)},
            {"end", to_the_ms(report.intervals[episode.last].end_s)},
            {"at", to_the_ms((worst.start_s + worst.end_s) / 2)},
            {"when", time_words(report, episode)},
            {"cause", worst.culprit ? Json(static_cast<int>(worst.culprit->origin->cause)) : Json(nullptr)},
            {"share", worst.culprit ? percent_words(worst.culprit_alone_share, 1) : ""},
            {"culprit", texts.line(culprit_words(report, worst))},
            {"source", texts.line(worst.culprit ? source_words(report.metadata, *worst.culprit) : "")},
            {"phase", texts.line(phase_words(report, worst))}};
}

}  // namespace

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

std::string timeline_data(const Report& report, std::span<const Episode> episodes) {
    const std::vector<Column> columns = columns_of(report.intervals, episodes, max_columns);
    const bool has_load =
        std::ranges::any_of(report.intervals, [](const Interval& one) { return one.load.has_value(); });
    Json data{{"traced", report.metadata.traced},
              {"has_load", has_load},
              {"heat_of_load", report.load && report.load->histogram.count > 0},
              {"merged", columns.size() < report.intervals.size()},
              {"start_unix", to_seconds(report.metadata.start_unix)}};
    for (const char* list : {"start", "end", "heat", "checkpoints", "spikes", "stalls"}) {
        data[list] = Json::array();
    }
    for (const Column column : columns) {
        data["start"].push_back(to_the_ms(column.front().start_s));
        data["end"].push_back(to_the_ms(column.back().end_s));
    }
    add_load(data, columns, has_load);
    add_causes(data, columns);
    add_memory(data, columns);
    for (const Checkpoint& one : report.checkpoints) {
        data["checkpoints"].push_back({to_the_ms(one.start_s), to_the_ms(one.end_s),
                                       to_the_ms(one.sync_start_s),
                                       to_the_ms(one.sync_start_s + one.sync_s)});
    }
    Texts texts;
    for (const Episode& episode : episodes) data["spikes"].push_back(spike_data(report, episode, texts));
    for (const Stall* stall : shown_stalls(report, episodes)) {
        data["stalls"].push_back(stall_data(report, *stall, texts));
    }
    data["texts"] = texts.all();
    return dump_json(data, -1);
}

}  // namespace wbt
