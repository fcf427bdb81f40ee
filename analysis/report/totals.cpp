#include "analysis/report/totals.h"

#include <cmath>
#include <functional>

#include "analysis/report/parts.h"

namespace wbt {
namespace {

constexpr std::size_t most_processes = 2048;
constexpr std::size_t most_distinct = 4096;

// The same bytes are in the blame of everyone who waited for them, so their sum means nothing.
std::vector<Part> summed_parts(const Blame& blame) {
    std::vector<Part> parts = parts_of(blame);
    for (Part& part : parts) part.bytes = 0;
    return parts;
}

}  // namespace

void WaitingTotals::add(const Site& site, const Blame& piece) {
    if (processes_.size() >= most_processes) fold_small_processes();
    OfProcess& sums = processes_[site.process->key];
    if (!sums.process) sums.process = site.process;
    sums.blame.add(piece);
}

void WaitingTotals::fold_small_processes() {
    std::vector<std::pair<double, std::uint64_t>> by_size;
    for (const auto& [key, sums] : processes_) by_size.emplace_back(sums.blame.total(), key);
    std::ranges::sort(by_size);
    by_size.resize(most_processes / 2);
    OfProcess others{share(Process{0, "(others)"})};
    for (const auto& [micros, key] : by_size) others.blame.add(processes_.extract(key).mapped().blame);
    OfProcess& kept = processes_[others.process->key];
    kept.process = others.process;
    kept.blame.add(others.blame);
}

void WaitingTotals::add(const BlamedCall& call) {
    OfCall& sums = calls_[call.site->call];
    sums.latency.add(call.span.length() * 1000);
    sums.waits.add(call.waits);
    if (call.is_stall) stalled_.add(call.blame);
}

void WaitingTotals::add(const Call& call) {
    if (call.result != 0) ++calls_[call.site->call].failed;
    if (call.site->call != CallName::sync_file_range) return;
    ++ranges_.calls_by_flags[call.flags & 7];
    ranges_.total_bytes += call.length;
    // Past the limit a length is counted with the nearest larger one.
    const auto nearest = range_lengths_.lower_bound(call.length);
    if (range_lengths_.size() < most_distinct) {
        ++range_lengths_[call.length];
    } else {
        ++(nearest == range_lengths_.end() ? std::prev(nearest) : nearest)->second;
    }
}

void WaitingTotals::fill(Report& report) const {
    Blame all(256);
    for (const auto& [key, sums] : processes_) {
        all.add(sums.blame);
        report.processes.push_back(
            {sums.process, sums.blame.total() / millisecond, summed_parts(sums.blame)});
    }
    std::ranges::sort(report.processes, {}, [](const ProcessWaiting& each) {
        return std::pair(-each.waited_ms, each.process->pid);
    });
    report.blame = summed_parts(all);
    report.waited_ms = all.total() / millisecond;
    report.waited_by_cause = sum_by_cause(report.blame);
    report.stalled_ms = stalled_.total() / millisecond;
    report.stalled_by_cause = sum_by_cause(summed_parts(stalled_));

    WaitTimes waits;
    for (const auto& [name, sums] : calls_) {
        report.calls.push_back({name, sums.latency, sums.failed, wait_shares_of(sums.waits)});
        waits.add(sums.waits);
        if (is_sync_call(name)) report.syncs.merge(sums.latency);
    }
    std::ranges::stable_sort(report.calls, std::greater{},
                             [](const CallTotals& each) { return each.latency.sum_ms; });
    report.waits = wait_shares_of(waits);

    report.range_syncs = ranges_;
    std::uint64_t count = 0, seen = 0;
    for (const auto& [length, calls] : range_lengths_) count += calls;
    for (auto entry = range_lengths_.begin(); 2 * seen < count; seen += (entry++)->second) {
        report.range_syncs.median_bytes = entry->first;
    }
}

OtherJobs WaitingTotals::as_other_jobs() const {
    Report sums;
    fill(sums);
    return {sums.waited_ms,        sums.stalled_ms, sums.waited_by_cause,
            sums.stalled_by_cause, sums.waits,      sums.calls};
}

void LoadSum::add(const LoadSample& sample) {
    sum_.transactions += sample.transactions;
    sum_.duration_s += to_seconds(sample.duration);
    sum_.histogram.merge(sample.histogram);
    sum_.failed += sample.failed;
    if (sample.skipped) sum_.skipped = sum_.skipped.value_or(0) + *sample.skipped;
    if (sample.late) sum_.late = sum_.late.value_or(0) + *sample.late;
    const Latency& latency = sample.latency;
    if (latency.max) sum_.latency.max = std::max(sum_.latency.max.value_or(0), *latency.max);
    if (!latency.mean) return;
    timed_ += sample.transactions;
    sum_ms_ += sample.transactions * *latency.mean;
    sum_squares_ms_ +=
        sample.transactions * (std::pow(*latency.mean, 2) + std::pow(latency.stddev.value_or(0), 2));
    every_stddev_known_ &= latency.stddev.has_value();
}

std::optional<LoadTotals> LoadSum::totals() const {
    if (sum_.duration_s <= 0) return std::nullopt;
    LoadTotals totals = sum_;
    totals.tps = totals.transactions / totals.duration_s;
    if (totals.histogram.count > 0) {
        totals.latency = latency_of(totals.histogram);
    } else if (timed_ > 0) {
        const double mean = sum_ms_ / timed_;
        totals.latency.mean = mean;
        if (every_stddev_known_)
            totals.latency.stddev = std::sqrt(std::max(sum_squares_ms_ / timed_ - mean * mean, 0.0));
    }
    return totals;
}

}  // namespace wbt
