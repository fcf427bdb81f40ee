#include <nlohmann/json.hpp>

#include "analysis/base/scanner.h"
#include "analysis/base/text.h"
#include "analysis/import/summaries.h"

namespace wbt {
namespace {

using FioStream = FioSummaryReader::Stream;
using FioJson = nlohmann::json;

constexpr std::array fio_percentiles{std::pair{50.0, &Latency::p50}, std::pair{95.0, &Latency::p95},
                                     std::pair{99.0, &Latency::p99}, std::pair{99.9, &Latency::p999}};

void set_percentile(Latency& latency, std::optional<double> percent, double ms) {
    for (const auto& [wanted, figure] : fio_percentiles) {
        if (percent == wanted) latency.*figure = ms;
    }
}

// Takes "(usec):".
double take_unit_ms(Scanner& scanner) {
    return scanner.take("(nsec):") ? 1e-6 : scanner.take("(usec):") ? 1e-3 : scanner.take("(msec):") ? 1 : 0;
}

// fio shortens a long number to "12.3k".
std::optional<double> scaled_after(std::string_view text, std::string_view label, double unit = 1) {
    Scanner scanner(text);
    const auto value = scanner.find(label) ? scanner.number() : std::nullopt;
    if (!value) return std::nullopt;
    return *value * unit * (scanner.take("k") || scanner.take("K") ? 1e3 : scanner.take("M") ? 1e6 : 1);
}

const FioJson& member_of(const FioJson& object, const char* key) {
    static const FioJson absent;
    return object.contains(key) ? object[key] : absent;
}

std::optional<double> figure_of(const FioJson& value, double unit = 1) {
    if (!value.is_number() || value.get<double>() < 0 || value.get<double>() > 1e15) return std::nullopt;
    return value.get<double>() * unit;
}

Latency latency_in(const FioJson& times, double unit_ms) {
    Latency latency{.mean = figure_of(member_of(times, "mean"), unit_ms),
                    .stddev = figure_of(member_of(times, "stddev"), unit_ms),
                    .max = figure_of(member_of(times, "max"), unit_ms)};
    for (const auto& entry : member_of(times, "percentile").items()) {
        if (const auto ms = figure_of(entry.value(), unit_ms); ms > 0)
            set_percentile(latency, Scanner(entry.key()).number(), *ms);
    }
    return latency;
}

// The mean and the deviation are exact. No percentile of the whole is above the worst of its parts.
Latency joined_latency(const std::vector<FioStream>& streams, bool of_syncs) {
    Latency whole;
    double weights = 0, sum = 0, squares = 0;
    for (const FioStream& stream : streams) {
        if (stream.is_sync != of_syncs) continue;
        for (const auto& [name, figure] : latency_figures)
            whole.*figure = std::max(whole.*figure, stream.latency.*figure);
        if (!stream.latency.mean) continue;
        const double weight = std::max(stream.count.value_or(1), 1.0);
        weights += weight;
        sum += weight * *stream.latency.mean;
        squares +=
            weight * (std::pow(*stream.latency.mean, 2) + std::pow(stream.latency.stddev.value_or(0), 2));
    }
    if (weights == 0) return whole;
    whole.mean = sum / weights;
    whole.stddev = std::sqrt(std::max(squares / weights - std::pow(*whole.mean, 2), 0.0));
    return whole;
}

void add_to(std::optional<double>& sum, std::optional<double> more) {
    if (more) sum = sum.value_or(0) + *more;
}

}  // namespace

void FioSummaryReader::enter_group(double id, const std::string& file) {
    if (!std::exchange(is_open_, true) || groups_.back().id != id || groups_.back().file != file)
        groups_.push_back({file, id});
}

FioStream& FioSummaryReader::add_stream(bool is_sync, const std::string& file) {
    // An excerpt can lack the job's heading.
    enter_group(is_open_ ? groups_.back().id : -1, file);
    percentile_unit_ms_ = 0;
    return groups_.back().streams.emplace_back(Stream{is_sync});
}

bool FioSummaryReader::read(std::string_view line, const std::string& file) {
    if (line.starts_with('{')) return contains(line, "\"fio version\"") && read_json(line, file);
    if (line.starts_with("Run status group")) is_open_ = false;
    if (const auto id = number_after(line, ": (groupid=")) enter_group(*id, file);
    return read_figures(line, file);
}

bool FioSummaryReader::read_figures(std::string_view line, const std::string& file) {
    Scanner scanner(line);
    if (scanner.take("read :") || scanner.take("write :") || scanner.take("trim :")) {
        const auto per_s = scaled_after(line, contains(line, "IOPS=") ? "IOPS=" : "iops=");
        if (!per_s) return false;
        Stream& stream = add_stream(false, file);
        stream.per_s = per_s;
        if (const auto ms = Scanner(line.substr(line.find_last_of("/=") + 1)).between("", "msec"))
            stream.duration_s = *ms / 1000, stream.count = std::round(*per_s * *ms / 1000);
        return true;
    }
    const bool is_sync = scanner.take("sync");
    const bool is_timing = is_sync || scanner.take("clat") || scanner.take("lat");
    const bool is_table = is_timing && scanner.take("percentiles");
    const double unit_ms = is_timing ? take_unit_ms(scanner) : 0;
    const bool is_totals = unit_ms > 0 && scanner.take("min=");
    const bool has_stream = is_open_ && !groups_.back().streams.empty();
    if (is_sync && (is_totals || (is_table && !(has_stream && groups_.back().streams.back().is_sync)))) {
        // A job that syncs does so about as often as it writes.
        const auto writes = has_stream ? groups_.back().streams.back().count : std::nullopt;
        add_stream(true, file).count = writes;
    } else if (!has_stream) {
        return false;
    }
    Latency& latency = groups_.back().streams.back().latency;
    if (is_table) percentile_unit_ms_ = unit_ms;
    if (is_totals && !latency.mean) {
        latency.mean = scaled_after(line, "avg=", unit_ms);
        latency.stddev = scaled_after(line, "stdev=", unit_ms);
        latency.max = scaled_after(line, "max=", unit_ms);
    }
    if (is_table || is_totals) return true;
    bool is_row = false;
    while (const auto percent = percentile_unit_ms_ > 0 ? scanner.between("", "th=[") : std::nullopt) {
        const auto value = scanner.between("", "]");
        if (value) set_percentile(latency, percent, *value * percentile_unit_ms_);
        scanner.take(",");
        is_row = true;
    }
    if (!is_row) percentile_unit_ms_ = 0;
    return is_row;
}

bool FioSummaryReader::read_json(std::string_view line, const std::string& file) {
    const FioJson document = FioJson::parse(line, nullptr, false);
    bool found = false;
    is_open_ = false;
    for (const FioJson& job : member_of(document, "jobs")) {
        enter_group(figure_of(member_of(job, "groupid")).value_or(0), file);
        for (const char* direction : {"read", "write", "trim"}) {
            const FioJson& io = member_of(job, direction);
            const auto per_s = figure_of(member_of(io, "iops"));
            if (per_s.value_or(0) == 0) continue;
            // Before 2.99 the times were microseconds.
            add_stream(false, file) = {false, per_s, figure_of(member_of(io, "total_ios")),
                                       figure_of(member_of(io, "runtime"), 1e-3),
                                       io.contains("clat_ns") ? latency_in(io["clat_ns"], 1e-6)
                                                              : latency_in(member_of(io, "clat"), 1e-3)};
            found = true;
        }
        const FioJson& syncs = member_of(member_of(job, "sync"), "lat_ns");
        if (const Latency latency = latency_in(syncs, 1e-6); latency.max > 0) {
            add_stream(true, file) = {
                .is_sync = true, .count = figure_of(member_of(syncs, "N")), .latency = latency};
            found = true;
        }
    }
    is_open_ = false;
    return found;
}

void FioSummaryReader::finish(Logs& logs) const {
    bool joined_any = false;
    for (const Group& group : groups_) {
        if (group.streams.empty()) continue;
        const auto syncing = std::ranges::count(group.streams, true, &Stream::is_sync);
        LoadSummary summary{.latency = joined_latency(group.streams, syncing > 0),
                            .times_syncs = syncing > 0};
        for (const Stream& stream : group.streams) {
            if (stream.is_sync) continue;
            add_to(summary.tps, stream.per_s);
            add_to(summary.transactions, stream.count);
            summary.duration_s = std::max(summary.duration_s, stream.duration_s);
        }
        joined_any |= (syncing > 0 ? syncing : std::ssize(group.streams)) > 1;
        logs.runs.push_back(
            {.kind = LoadKind::fio_summary, .file = group.file, .summary = std::move(summary)});
    }
    if (joined_any) {
        logs.warnings.emplace_back(
            "fio timed several jobs or directions apart, so each percentile is the worst of theirs");
    }
}

}  // namespace wbt
