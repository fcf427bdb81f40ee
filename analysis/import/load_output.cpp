#include "analysis/import/progress_line.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "analysis/base/scanner.h"
#include "analysis/base/text.h"
#include "analysis/import/rows.h"

namespace wbt {
namespace {

using Facts = std::map<std::string, std::string>;

// The lines of pgbench's summary: those that describe the load, and those that give its result.
constexpr auto setting_keys = std::to_array<std::string_view>({
    "transaction type",
    "scaling factor",
    "partition method",
    "partitions",
    "query mode",
    "number of clients",
    "number of threads",
    "maximum number of tries",
    "duration",
    "number of transactions per client",
});
constexpr auto result_keys = std::to_array<std::string_view>({
    "number of transactions actually processed",
    "number of failed transactions",
    "number of serialization failures",
    "number of deadlock failures",
    "number of other failures",
    "number of transactions retried",
    "total number of retries",
    "number of transactions skipped",
    "latency average",
    "latency stddev",
    "rate limit schedule lag",
    "initial connection time",
    "average connection time",
    "tps",
});
constexpr Micros longest_connecting = 120 * second;
constexpr std::string_view late_key = "number of transactions above the ";
const std::string tps_with_connections = "tps including connections";

LoadSummary summary_of(const Facts& facts) {
    const auto number = [&](const std::string& key) {
        const auto fact = facts.find(key);
        return fact == facts.end() ? std::nullopt : Scanner(fact->second).number();
    };
    LoadSummary summary{.tps = number("tps") ? number("tps") : number(tps_with_connections),
                        .latency = {.mean = number("latency average"), .stddev = number("latency stddev")},
                        .transactions = number("number of transactions actually processed"),
                        .failed = number("number of failed transactions"),
                        .skipped = number("number of transactions skipped"),
                        .duration_s = number("duration"),
                        .is_paced = facts.contains("rate limit schedule lag")};
    // pgbench 9.4 prints an average of zero when it did not measure one.
    if (summary.latency.mean == 0) summary.latency.mean.reset();
    for (const auto& [key, value] : facts) {
        if (key.starts_with(late_key)) summary.late = number(key);
        if (std::ranges::count(setting_keys, key) > 0) summary.settings[key] = value;
    }
    return summary;
}

void add_worker(ProgressLine& total, const ProgressLine& worker) {
    const auto moment = [&](auto of) {
        return (total.tps * of(total.latency) + worker.tps * of(worker.latency)) / (total.tps + worker.tps);
    };
    if (worker.tps > 0) {
        const double mean = moment([](const Latency& latency) { return latency.mean.value_or(0); });
        const double square = moment([](const Latency& latency) {
            return std::pow(latency.mean.value_or(0), 2) + std::pow(latency.stddev.value_or(0), 2);
        });
        total.latency = {.mean = mean, .stddev = std::sqrt(std::max(square - mean * mean, 0.0))};
    }
    total.tps += worker.tps;
    total.text.clear();
}

// pgbench's clock runs while it connects, and it prints nothing meanwhile. So where no summary gives that
// time, a first line that is empty and off the beat shows it. In a stall the lines come on time.
Micros connected_at(const ProgressLine& first, Micros step, const Facts& facts) {
    const auto fact = facts.find("initial connection time");
    const auto ms = fact == facts.end() ? std::nullopt : Scanner(fact->second).number();
    const Micros connecting = std::llround(ms.value_or(0) * millisecond);
    if (first.clock() == LogClock::unix_epoch) return first.tps == 0 && connecting >= step ? first.time : 0;
    const bool is_late =
        first.kind == LoadKind::pgbench_progress && first.time > step && first.time % step != 0;
    if (!ms) return first.tps == 0 && is_late && first.time < longest_connecting ? first.time : 0;
    // A line's time is rounded to a tenth.
    if (first.tps == 0 && std::abs(first.time - connecting) <= second / 10) return first.time;
    return connecting > step / 4 ? connecting : 0;
}

bool same_figures(const ProgressLine& one, const ProgressLine& other) {
    return one.tps == other.tps && one.latency.mean == other.latency.mean;
}

}  // namespace

bool LoadOutputReader::read(std::string_view line, const std::string& file) {
    if (auto progress = parser_.parse(line)) {
        add_progress(std::move(*progress), file);
        saw_other_text_ = false;
        return true;
    }
    saw_other_text_ = saw_other_text_ || !contains(line, "queue length:");
    auto summary = sysbench_.read(line);
    if (!summary) return add_fact(line, file);
    if (runs_.empty() || runs_.back().closed || runs_.back().facts.contains("tps"))
        runs_.push_back({.file = file});
    runs_.back().sysbench_summary = std::move(summary);
    runs_.back().closed = true;
    return true;
}

void LoadOutputReader::add_progress(ProgressLine line, const std::string& file) {
    if (!line.caveat.empty()) caveats_.insert(line.caveat);
    if (line.one_worker) line.time = (line.time + second / 2) / second * second;
    if (runs_.empty()) runs_.push_back({.file = file});
    if (Run& run = runs_.back(); run.sysbench_summary) {
        runs_.push_back({.file = file});
    } else if (!run.rows.empty()) {
        const ProgressLine& last = run.rows.rbegin()->second.line;
        const auto earlier = run.rows.find(line.time);
        if (earlier != run.rows.end() && line.one_worker && !run.closed) {
            return add_worker(earlier->second.line, line);
        }
        if (run.closed || line.time <= last.time || line.kind != last.kind || line.clock() != last.clock()) {
            runs_.push_back({.file = file});
        }
    }
    const Micros time = line.time;
    runs_.back().rows[time] = {std::move(line), saw_other_text_};
}

bool LoadOutputReader::add_fact(std::string_view line, const std::string& file) {
    const std::size_t separator = line.find_first_of(":=");
    if (separator == std::string_view::npos) return false;
    std::string key = to_lower(trim(line.substr(0, separator)));
    const std::string_view value = trim(line.substr(separator + 1));
    if (std::ranges::count(setting_keys, key) + std::ranges::count(result_keys, key) == 0 &&
        !key.starts_with(late_key))
        return false;
    if (key == "duration" && !value.ends_with(" s")) return false;  // the server logs durations too
    if (key == "tps" && contains(value, "including connections")) key = tps_with_connections;
    if (runs_.empty() || runs_.back().facts.contains(key)) runs_.push_back({.file = file});
    runs_.back().facts[key] = value;
    if (key.starts_with("tps")) runs_.back().closed = !runs_.back().rows.empty();
    return true;
}

// A reply quotes lines that the mail also has in full.
bool LoadOutputReader::repeats(const Run& part, const Run& whole) {
    const auto in_whole = [&](const auto& entry) {
        const auto row = whole.rows.find(entry.first);
        return row != whole.rows.end() && same_figures(row->second.line, entry.second.line);
    };
    const auto rate = [](const Run& run) { return run.sysbench_summary->summary->tps; };
    if (part.sysbench_summary && (!whole.sysbench_summary || rate(part) != rate(whole))) return false;
    return std::ranges::includes(whole.facts, part.facts) && std::ranges::all_of(part.rows, in_whole);
}

LoadRun LoadOutputReader::to_load_run(const Run& run) {
    LoadRun load = run.sysbench_summary.value_or(LoadRun());
    load.file = run.file;
    if (auto summary = summary_of(run.facts); summary.tps || summary.transactions) {
        load.summary = std::move(summary);
    }
    std::vector<Micros> times;
    for (const auto& [time, row] : run.rows) times.push_back(time);
    const Micros step = typical_step(times).value_or(second);
    load.samples.reserve(times.size());
    const Micros connected = times.empty() ? 0 : connected_at(run.rows.begin()->second.line, step, run.facts);
    Micros previous = 0;
    for (const auto& [time, row] : run.rows) {
        if (time == 0) continue;
        // A line after a missed report covers the whole gap. One after "[...]" does not.
        const Micros gap = time - previous;
        const bool excerpt =
            previous == 0 || (row.after_other_text && gap > step * 3 / 2) || gap > longest_stall;
        previous = time;
        if (time <= connected && row.line.tps == 0) continue;
        LoadSample& sample =
            load.samples.emplace_back(row.line.sample(time, excerpt ? std::min(gap, step) : gap));
        if (time > connected) sample.duration = std::min(sample.duration, time - connected);
        load.kind = row.line.kind;
        load.clock = row.line.clock();
    }
    return load;
}

void LoadOutputReader::finish(Logs& logs) {
    std::vector<const Run*> distinct;
    for (const Run& run : runs_) {
        if (!distinct.empty() && repeats(run, *distinct.back())) continue;
        if (!distinct.empty() && repeats(*distinct.back(), run)) distinct.pop_back();
        distinct.push_back(&run);
    }
    for (const Run* run : distinct) {
        LoadRun load = to_load_run(*run);
        if (load.summary || !load.samples.empty()) logs.runs.push_back(std::move(load));
    }
    logs.warnings.insert(logs.warnings.end(), caveats_.begin(), caveats_.end());
}

}  // namespace wbt
