#include <fmt/core.h>

#include <nlohmann/json.hpp>
#include <span>

#include "analysis/base/scanner.h"
#include "analysis/base/text.h"
#include "analysis/import/summaries.h"

namespace wbt {
namespace {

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

// fio shortens sizes likewise, but in powers of 1024: "12.3MiB/s", and before 2.17 "12345KB/s".
std::optional<double> bandwidth_in(std::string_view line) {
    Scanner scanner(line);
    const auto value = scanner.find("BW=") || scanner.find("bw=") ? scanner.number() : std::nullopt;
    if (!value) return std::nullopt;
    const std::size_t power = std::string_view("bkmgt").find(to_lower(scanner.rest().substr(0, 1)));
    return power == std::string_view::npos ? std::nullopt : std::optional(*value * std::pow(1024, power));
}

// The job's option, its own or a global one, for that direction; 0 without it. "rate=1m,,3m" sets reads and
// trims, and a single value sets all.
double option_of(const FioJson& document, const FioJson& job, const char* name, std::size_t direction = 0) {
    const FioJson& own = member_of(member_of(job, "job options"), name);
    const FioJson& value = own.is_null() ? member_of(member_of(document, "global options"), name) : own;
    std::string text = value.is_string() ? value.get<std::string>() : "";
    for (std::size_t skipped = 0; skipped < direction && contains(text, ","); ++skipped)
        text.erase(0, text.find(',') + 1);
    const auto size = parse_size(text.substr(0, text.find(',')));
    return size ? static_cast<double>(*size) : Scanner(text).number().value_or(0);
}

bool is_of_syncs(const JobResult& stream) {
    return stream.direction == "sync";
}

// The mean and the deviation are exact. No percentile of the whole is above the worst of its parts.
Latency joined_latency(const std::vector<JobResult>& streams, bool of_syncs) {
    Latency whole;
    double weights = 0, sum = 0, squares = 0;
    for (const JobResult& stream : streams) {
        if (is_of_syncs(stream) != of_syncs) continue;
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

// The copies of a job that numjobs makes are one job.
std::vector<JobResult> joined_copies(const std::vector<JobResult>& streams) {
    std::map<std::pair<std::string, std::string>, std::vector<JobResult>> copies;
    for (const JobResult& stream : streams) copies[{stream.job, stream.direction}].push_back(stream);
    std::vector<JobResult> jobs;
    for (const JobResult& stream : streams) {
        const auto entry = copies.extract({stream.job, stream.direction});
        if (!entry) continue;
        JobResult& job = jobs.emplace_back(stream);
        job.latency = joined_latency(entry.mapped(), is_of_syncs(job));
        for (const JobResult& copy : std::span(entry.mapped()).subspan(1)) {
            for (const auto figure : {&JobResult::per_s, &JobResult::bytes_per_s, &JobResult::count})
                add_to(job.*figure, copy.*figure);
            job.variation = std::max(job.variation, copy.variation);
        }
    }
    return jobs;
}

}  // namespace

void FioSummaryReader::enter_group(double id, const std::string& file) {
    const bool goes_on = std::exchange(is_open_, true) && groups_.back().file == file;
    if (!goes_on || groups_.back().id != id) groups_.push_back({file, id, goes_on && groups_.back().id < id});
}

JobResult& FioSummaryReader::add_stream(std::string_view direction, const std::string& file) {
    // An excerpt can lack the job's heading.
    enter_group(is_open_ ? groups_.back().id : -1, file);
    percentile_unit_ms_ = 0;
    return groups_.back().streams.emplace_back(JobResult{job_, std::string(direction)});
}

bool FioSummaryReader::read(std::string_view line, const std::string& file) {
    if (line.starts_with('{')) return contains(line, "\"fio version\"") && read_json(line, file);
    if (line.starts_with("Run status group")) is_open_ = false;
    if (const auto id = number_after(line, ": (groupid=")) {
        enter_group(*id, file);
        job_ = line.substr(0, line.find(": (groupid="));
    }
    return read_figures(line, file);
}

bool FioSummaryReader::read_figures(std::string_view line, const std::string& file) {
    Scanner scanner(line);
    if (scanner.take("read :") || scanner.take("write :") || scanner.take("trim :")) {
        const auto per_s = scaled_after(line, contains(line, "IOPS=") ? "IOPS=" : "iops=");
        if (!per_s) return false;
        JobResult& stream = add_stream(trim(line.substr(0, line.find(':'))), file);
        stream.per_s = per_s;
        stream.bytes_per_s = bandwidth_in(line);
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
    if (is_sync && (is_totals || (is_table && !(has_stream && is_of_syncs(groups_.back().streams.back()))))) {
        // A job that syncs does so about as often as it writes.
        const auto writes = has_stream ? groups_.back().streams.back().count : std::nullopt;
        add_stream("sync", file).count = writes;
    } else if (!has_stream) {
        return false;
    }
    if (const auto mean = line.starts_with("bw ") ? scaled_after(line, "avg=") : std::nullopt; mean > 0)
        groups_.back().streams.back().variation = scaled_after(line, "stdev=", 1 / *mean);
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
        job_ = member_of(job, "jobname").is_string() ? job["jobname"].get<std::string>() : "";
        groups_.back().has_ramp |= option_of(document, job, "ramp_time") > 0;
        groups_.back().is_json = true;
        if (const auto error = figure_of(member_of(job, "error")); error > 0)
            failure_ = fmt::format("{}: fio's job {} ended with error {}", file, job_, *error);
        constexpr std::array directions{"read", "write", "trim"};
        for (std::size_t direction = 0; direction < directions.size(); ++direction) {
            const FioJson& io = member_of(job, directions[direction]);
            const auto per_s = figure_of(member_of(io, "iops"));
            if (per_s.value_or(0) == 0) continue;
            JobResult& stream = add_stream(directions[direction], file);
            stream.per_s = per_s;
            stream.bytes_per_s =
                io.contains("bw_bytes") ? figure_of(io["bw_bytes"]) : figure_of(member_of(io, "bw"), kib);
            stream.count = figure_of(member_of(io, "total_ios"));
            stream.duration_s = figure_of(member_of(io, "runtime"), 1e-3);
            if (const auto mean = figure_of(member_of(io, "bw_mean")); mean > 0)
                stream.variation = figure_of(member_of(io, "bw_dev"), 1 / *mean);
            // Before 2.99 the times were microseconds.
            stream.latency = io.contains("clat_ns") ? latency_in(io["clat_ns"], 1e-6)
                                                    : latency_in(member_of(io, "clat"), 1e-3);
            // The JSON does not say which jobs came before a [global] with a rate, but those outrun it.
            stream.is_paced =
                *per_s < 1.2 * option_of(document, job, "rate_iops", direction) ||
                stream.bytes_per_s.value_or(0) < 1.2 * option_of(document, job, "rate", direction);
            found = true;
        }
        const FioJson& syncs = member_of(member_of(job, "sync"), "lat_ns");
        if (const Latency latency = latency_in(syncs, 1e-6); latency.max > 0) {
            JobResult& stream = add_stream("sync", file);
            stream.count = figure_of(member_of(syncs, "N"));
            stream.latency = latency;
            found = true;
        }
    }
    is_open_ = false;
    return found;
}

void FioSummaryReader::finish(Logs& logs) const {
    bool joined_any = false;
    // Under --output-format=normal,json each group is there twice.
    std::map<std::string, int> surplus_of_text;
    for (const Group& group : groups_)
        surplus_of_text[group.file] += group.streams.empty() ? 0 : group.is_json ? -1 : 1;
    for (const Group& group : groups_) {
        if (group.streams.empty() || (!group.is_json && surplus_of_text[group.file] == 0)) continue;
        const auto syncing = std::ranges::count_if(group.streams, is_of_syncs);
        LoadSummary summary{.latency = joined_latency(group.streams, syncing > 0),
                            .times_syncs = syncing > 0,
                            .is_paced = true,
                            .is_later_group = group.is_later};
        for (const JobResult& stream : group.streams) {
            if (is_of_syncs(stream)) continue;
            summary.is_paced &= stream.is_paced;
            if (stream.direction == "write" && stream.bytes_per_s && stream.duration_s && !group.has_ramp)
                add_to(summary.written_bytes, *stream.bytes_per_s * *stream.duration_s);
            add_to(summary.tps, stream.per_s);
            add_to(summary.transactions, stream.count);
            summary.duration_s = std::max(summary.duration_s, stream.duration_s);
        }
        joined_any |= (syncing > 0 ? syncing : std::ssize(group.streams)) > 1;
        logs.runs.push_back({.kind = LoadKind::fio_summary,
                             .file = group.file,
                             .summary = std::move(summary),
                             .jobs = joined_copies(group.streams)});
    }
    if (!failure_.empty()) logs.warnings.push_back(failure_);
    if (joined_any) logs.warnings.emplace_back(joined_jobs_warning);
}

}  // namespace wbt
