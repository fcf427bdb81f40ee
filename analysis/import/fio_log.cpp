#include "analysis/import/row_logs.h"

#include <algorithm>

#include "analysis/base/scanner.h"

namespace wbt {
namespace {

constexpr double earliest_unix_ms = 1e11;

bool is_direction(double value) {
    return value == 0 || value == 1 || value == 2;
}

// fio went from microseconds to nanoseconds in 2.99. The priority column, added in 3.18, proves the latter.
bool has_priority(const NumberRow& row) {
    return row.size > 5 || (row.size == 5 && row[4] <= 1);
}

}  // namespace

bool FioLogReader::read(const NumberRow& row, const std::string& file) {
    if (!row.has_commas || row.size < 4 || row.size > 8) return false;
    const bool has_max = row.size >= 6 && !is_direction(row[2]) && is_direction(row[3]) && row[4] == 0;
    if (!has_max && !is_direction(row[2])) return false;
    if (!row.within(0, 0, 1e13) || !row.within(1, 0, 1e14)) return false;
    if (files_.empty() || files_.back() != file) files_.push_back(file);
    if (unit_.empty() && !has_priority(row) && file_without_unit_.empty()) file_without_unit_ = file;
    if (row[0] >= earliest_unix_ms) clock_ = LogClock::unix_epoch;

    const Micros end = row.integer(0) * millisecond;
    const std::int64_t nanoseconds = row.integer(1) * (unit_ == "us" ? 1000 : 1);
    if (!has_max && row[3] != 0) {
        if (!series_.overfull()) series_.add(end, nanoseconds);
        Direction& sums = directions_[row.integer(2)];
        sums.latency.add(nanoseconds);
        sums.bytes += row[3];
        return true;
    }
    const double direction = row[has_max ? 3 : 2];
    if (windows_.empty()) window_direction_ = direction;
    if (direction == window_direction_) window_ends_.push_back(end);
    windows_.push_back({.end = end, .value_ms = static_cast<double>(nanoseconds) / 1e6});
    if (has_max) windows_.back().max_ms = row[2] / 1e6;
    return true;
}

// fio's other logs have the same columns, and only their names tell them apart.
Result<void> FioLogReader::check_file_names() const {
    int kinds = 0;
    for (const std::string_view kind : {"_bw.", "_iops.", "_lat.", "_clat.", "_slat."}) {
        const auto file = std::ranges::find_if(
            files_, [&](std::string_view path) { return contains(path.substr(path.rfind('/') + 1), kind); });
        if (file == files_.end()) continue;
        if (!contains(kind, "lat")) {
            return fail(*file + " is, by its name, fio's log of bandwidth or IOPS, not of latency",
                        "give the _lat or _clat file of --write_lat_log");
        }
        ++kinds;
    }
    if (kinds < 2) return {};
    return fail_usage("fio's _lat, _clat and _slat logs describe the same I/Os, which would count twice",
                      "give only the _lat files");
}

std::vector<JobResult> FioLogReader::directions_of(const LoadRun& run) const {
    constexpr std::array names{"read", "write", "trim"};
    double duration_s = 0;
    for (const LoadSample& sample : run.samples) duration_s += to_seconds(sample.duration);
    std::vector<JobResult> results;
    for (std::size_t direction = 0; direction < names.size(); ++direction) {
        const auto& [latency, bytes] = directions_[direction];
        if (latency.count == 0) continue;
        results.push_back({.direction = names[direction],
                           .per_s = static_cast<double>(latency.count) / duration_s,
                           .bytes_per_s = bytes / duration_s,
                           .latency = latency_of(latency)});
    }
    return results;
}

Result<void> FioLogReader::finish_windows(LoadRun run, Logs& logs) {
    std::ranges::stable_sort(windows_, {}, &Window::end);
    Micros window = typical_step(window_ends_).value_or(second);
    // The rows' times jitter by a millisecond or two around a round log_avg_msec.
    constexpr Micros round = 10 * millisecond;
    if (window >= 5 * round) window = (window + round / 2) / round * round;
    // A row comes a little after its window ends. Short windows are joined into about a second.
    const Micros step = window * std::max<Micros>(1, (second + window / 2) / window);
    const Micros origin = clock_ == LogClock::relative ? 0 : windows_.front().end - window;
    run.kind = LoadKind::fio_windows;
    double joined = 0;
    for (const Window& row : windows_) {
        const Micros end = origin + (std::max<Micros>(row.end - origin - window / 2, 0) / step + 1) * step;
        // A window in which nothing completed has no row.
        while (run.samples.empty() || run.samples.back().time < end) {
            if (run.samples.size() == most_samples) return too_many_samples(run.file);
            run.samples.push_back(
                {.time = run.samples.empty() ? end : run.samples.back().time + step, .duration = step});
            joined = 0;
        }
        Latency& latency = run.samples.back().latency;
        latency.mean = (latency.mean.value_or(0) * joined + row.value_ms) / (joined + 1);
        latency.max = std::max(latency.max, row.max_ms);
        run.samples.back().transactions = 1;
        ++joined;
    }
    for (LoadSample& sample : run.samples) {
        if (sample.transactions == 0) sample.oldest_waiting_ms = to_ms(step);
    }
    logs.warnings.push_back(run.file +
                            " has a row for each window (log_avg_msec), so it gives no throughput, and under "
                            "log_max_value its means are maxima");
    logs.runs.push_back(std::move(run));
    return {};
}

Result<void> FioLogReader::finish(Logs& logs) {
    if (files_.empty()) return {};
    WBT_CHECK(check_file_names());
    if (!file_without_unit_.empty()) {
        return fail_usage(file_without_unit_ + " is a fio latency log whose columns do not show the unit",
                          "add --fio-unit ns (fio 2.99 and later) or --fio-unit us (older)");
    }
    logs.warnings.emplace_back(
        "fio's latency logs leave out fsync, fdatasync and sync_file_range: a stall in those shows only as "
        "lost throughput");
    const LoadRun run{.kind = LoadKind::fio_latencies, .file = files_.front(), .clock = clock_};
    const std::size_t earlier_runs = logs.runs.size();
    WBT_CHECK(series_.finish(run, logs.runs));
    if (logs.runs.size() == earlier_runs + 1) logs.runs.back().jobs = directions_of(logs.runs.back());
    return windows_.empty() ? Result<void>{} : finish_windows(run, logs);
}

}  // namespace wbt
