#include "analysis/import/row_logs.h"

#include <algorithm>
#include <cmath>

#include "analysis/stats/median.h"

namespace wbt {
namespace {

constexpr double latency_limit_us = 1e12;

// pgbench rounds the first interval's start down to a whole second, so the load covers only a part of it.
// By Little's law, the latencies add up to the same in every fully covered interval.
void shorten_first(std::vector<LoadSample>& samples) {
    if (samples.size() < 3) return;
    const auto busy = [](const LoadSample& sample) {
        return sample.transactions * sample.latency.mean.value_or(0);
    };
    std::vector<double> others(samples.size() - 1);
    std::transform(samples.begin() + 1, samples.end(), others.begin(), busy);
    const double usual = upper_median(std::move(others));
    LoadSample& first = samples.front();
    if (busy(first) >= 0.75 * usual) return;
    const auto covered = std::llround(static_cast<double>(first.duration) * busy(first) / usual);
    first.duration = std::max<Micros>(covered, first.duration - second);
    if (first.duration == 0) samples.erase(samples.begin());
}

// Without a rate limit no client rests, so in an empty interval each has waited at least its length.
void mark_stalls(std::vector<LoadSample>& samples) {
    if (std::ranges::any_of(samples, [](const LoadSample& sample) { return sample.lag_ms.has_value(); }))
        return;
    for (LoadSample& sample : samples) {
        if (sample.transactions == 0) sample.oldest_waiting_ms = to_ms(sample.duration);
    }
}

}  // namespace

bool TransactionLogReader::read(const NumberRow& row, const std::string& file) {
    if (row.size < 6 || row.size > 8 || !row.is_unix_time(4) || !row.within(5, 0, second) ||
        !row.within(2, NumberRow::failed, latency_limit_us) || !row.within(0, 0, 1e8)) {
        return false;
    }
    if (file_.empty()) file_ = file;
    if (series_.overfull()) return true;
    const Micros end = row.integer(4) * second + row.integer(5);
    if (row[2] == NumberRow::skipped) {
        series_.add_skipped(end);
    } else if (row[2] == NumberRow::failed) {
        series_.add_failed(end);
    } else {
        series_.add(end, row.integer(2) * 1000);
        if (row.size == 8 || (row.size == 7 && seventh_is_lag_)) {
            if (row.within(6, 0, latency_limit_us)) series_.add_lag(end, row.integer(6));
        } else if (row.size == 7 && !seventh_is_settled_) {
            ignored_seventh_ = true;
        }
    }
    return true;
}

Result<void> TransactionLogReader::finish(Logs& logs) {
    if (ignored_seventh_) {
        logs.warnings.push_back(file_ +
                                ": the seventh column is left out, since it can be schedule lag or retries; "
                                "say which with --seventh-column lag or --seventh-column retries");
    }
    return series_.finish(
        {.kind = LoadKind::pgbench_transactions, .file = file_, .clock = LogClock::unix_epoch}, logs.runs);
}

bool AggregateLogReader::read(const NumberRow& row, const std::string& file) {
    if (row.size != 6 && row.size != 10 && row.size != 11 && row.size != 15 && row.size != 16) return false;
    if (!row.is_unix_time(0) || row[4] > row[5] || row[5] > row[2]) return false;
    for (std::size_t column = 1; column < row.size; ++column) {
        const bool is_squares = column == 3 || column == 7;
        if (!row.within(column, 0, is_squares ? 1e40 : 1e15)) return false;
    }
    if (file_.empty()) file_ = file;
    if (intervals_.size() > most_samples) return true;
    Sums& sums = intervals_[row.integer(0) * second];
    // Up to version 14 the count includes the skipped transactions.
    sums.count += row.size == 11 ? std::max(row[1] - row[10], 0.0) : row[1];
    sums.latency += row[2];
    sums.squares += row[3];
    sums.max = std::max(sums.max, row[5]);
    if (row.size >= 10) sums.lag += row[6];
    if (row.size >= 11) sums.skipped += row[10];
    // Failures by kind: version 19 has a third.
    for (std::size_t column = 13; column < row.size; ++column) sums.failed += row[column];
    return true;
}

LoadSample AggregateLogReader::sample_of(Micros start, Micros duration, const Sums& sums) {
    const auto count = [](double value) { return static_cast<std::uint64_t>(std::min(value, 1e15)); };
    LoadSample sample{.time = start + duration, .duration = duration, .transactions = sums.count};
    sample.failed = count(sums.failed);
    if (sums.skipped > 0) sample.skipped = count(sums.skipped);
    if (sums.count < 1) return sample;
    const double mean = sums.latency / sums.count;
    sample.latency = {
        .mean = mean / millisecond,
        .stddev = std::sqrt(std::max(sums.squares / sums.count - mean * mean, 0.0)) / millisecond,
        .max = sums.max / millisecond};
    if (sums.lag > 0) sample.lag_ms = sums.lag / sums.count / millisecond;
    return sample;
}

Result<void> AggregateLogReader::finish(Logs& logs) {
    if (intervals_.size() > most_samples) return too_many_samples(file_);
    std::vector<Micros> starts;
    for (const auto& [start, sums] : intervals_) starts.push_back(start);
    const Micros step = typical_step(starts).value_or(second);
    for (auto at = intervals_.begin(); at != intervals_.end();) {
        LoadRun run{.kind = LoadKind::pgbench_aggregates, .file = file_, .clock = LogClock::unix_epoch};
        do {
            const auto next = std::next(at);
            const Micros duration = next == intervals_.end() ? step : std::min(step, next->first - at->first);
            run.samples.push_back(sample_of(at->first, duration, at->second));
            at = next;
        } while (at != intervals_.end() && at->first - run.samples.back().time <= longest_stall);
        shorten_first(run.samples);
        mark_stalls(run.samples);
        logs.runs.push_back(std::move(run));
    }
    return {};
}

}  // namespace wbt
