#include "analysis/import/rows.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

namespace wbt {
namespace {

void absorb(LoadSample& sample, const LoadSample& neighbour) {
    const double transactions = sample.transactions + neighbour.transactions;
    if (sample.lag_ms && neighbour.lag_ms && transactions > 0) {
        sample.lag_ms = (*sample.lag_ms * sample.transactions + *neighbour.lag_ms * neighbour.transactions) /
                        transactions;
    }
    sample.time = std::max(sample.time, neighbour.time);
    sample.duration += neighbour.duration;
    sample.transactions = transactions;
    sample.histogram.merge(neighbour.histogram);
    sample.failed += neighbour.failed;
    if (neighbour.skipped) sample.skipped = sample.skipped.value_or(0) + *neighbour.skipped;
}

// A run starts and ends inside a second, and the rate over a sliver of one is noise.
void trim_ends(std::vector<LoadSample>& samples, Micros start, Micros end) {
    LoadSample& first = samples.front();
    first.duration = std::clamp<Micros>(first.time - start, 1, first.duration);
    LoadSample& last = samples.back();
    const Micros excess = std::min(last.time - end, last.duration - 1);
    last.time -= excess;
    last.duration -= excess;
    // A sliver that ends a stall stays apart, or the second without transactions would be lost.
    const auto joins = [](const LoadSample& sliver, const LoadSample& neighbour) {
        return sliver.duration < second / 2 && neighbour.transactions > 0;
    };
    if (samples.size() > 1 && joins(last, samples[samples.size() - 2])) {
        absorb(samples[samples.size() - 2], last);
        samples.pop_back();
    }
    if (samples.size() > 1 && joins(samples[0], samples[1])) {
        absorb(samples[1], samples[0]);
        samples.erase(samples.begin());
    }
}

}  // namespace

Failure too_many_samples(const std::string& file) {
    return fail(fmt::format("{} spans more than {} intervals", file, most_samples),
                "cut it into pieces of at most 8 days");
}

std::optional<Micros> typical_step(const std::vector<Micros>& times) {
    std::vector<Micros> steps;
    for (std::size_t at = 1; at < times.size(); ++at) {
        if (times[at] > times[at - 1]) steps.push_back(times[at] - times[at - 1]);
    }
    if (steps.empty()) return std::nullopt;
    const auto middle = steps.begin() + std::ssize(steps) / 2 - (steps.size() % 2 == 0 ? 1 : 0);
    std::ranges::nth_element(steps, middle);
    return *middle;
}

LatencySeries::Second& LatencySeries::second_of(Micros end) {
    if (current_ == nullptr || end < current_start_ || end >= current_start_ + second) {
        flush_counts();
        current_start_ = end / second * second;
        current_ = &seconds_[current_start_];
    }
    current_->first_start = std::min(current_->first_start, end);
    current_->last_end = std::max(current_->last_end, end);
    return *current_;
}

void LatencySeries::flush_counts() {
    if (lowest_ > highest_) return;
    std::vector<Histogram::Bucket>& buckets = current_->histogram.buckets;
    for (const Histogram::Bucket& bucket : buckets) count(bucket.index, bucket.count);
    const auto is_used = [](std::uint64_t count) { return count > 0; };
    buckets.clear();
    buckets.reserve(std::count_if(counts_.begin() + lowest_, counts_.begin() + highest_ + 1, is_used));
    for (std::uint32_t index = lowest_; index <= highest_; ++index) {
        if (counts_[index] > 0) buckets.push_back({index, std::exchange(counts_[index], 0)});
    }
    lowest_ = Histogram::bucket_limit;
    highest_ = 0;
}

void LatencySeries::count(std::uint32_t bucket, std::uint64_t times) {
    counts_[bucket] += times;
    lowest_ = std::min(lowest_, bucket);
    highest_ = std::max(highest_, bucket);
}

void LatencySeries::add(Micros end, std::int64_t nanoseconds) {
    Second& slot = second_of(end);
    slot.first_start = std::min(slot.first_start, end - nanoseconds / 1000);
    count(Histogram::bucket_of(nanoseconds), 1);
    const double ms = static_cast<double>(nanoseconds) / 1e6;
    ++slot.histogram.count;
    slot.histogram.sum_ms += ms;
    slot.histogram.sum_squares_ms += ms * ms;
    slot.histogram.max_ms = std::max(slot.histogram.max_ms, ms);
}

void LatencySeries::add_lag(Micros end, Micros lag) {
    Second& slot = second_of(end);
    slot.lag_ms += to_ms(lag);
    ++slot.lags;
}

void LatencySeries::add_failed(Micros end) {
    ++second_of(end).failed;
}

void LatencySeries::add_skipped(Micros end) {
    ++second_of(end).skipped;
    has_skipped_ = true;
}

// In a slow or sampled load, seconds without a transaction come by chance.
bool LatencySeries::is_sparse() const {
    const auto thin = [](const auto& entry) { return entry.second.histogram.count < 10; };
    return std::ranges::count_if(seconds_, thin) * 2 > std::ssize(seconds_);
}

LoadSample LatencySeries::take_sample(Micros start, Second& slot) const {
    LoadSample sample{.time = start + second,
                      .duration = second,
                      .transactions = static_cast<double>(slot.histogram.count),
                      .histogram = std::move(slot.histogram),
                      .failed = slot.failed};
    if (has_skipped_) sample.skipped = slot.skipped;
    if (slot.lags > 0) sample.lag_ms = slot.lag_ms / static_cast<double>(slot.lags);
    return sample;
}

Result<void> LatencySeries::finish(const LoadRun& model, std::vector<LoadRun>& runs) {
    flush_counts();
    const bool sparse = is_sparse();
    std::size_t total = 0;
    while (!seconds_.empty()) {
        std::vector<LoadSample>& samples = runs.emplace_back(model).samples;
        if (total == 0) samples.reserve(seconds_.size());
        const Micros run_start = seconds_.begin()->second.first_start;
        Micros run_end = 0;
        Micros covered = seconds_.begin()->first;
        // Each second is freed as it is taken, so that a long log is never held twice.
        for (auto at = seconds_.begin(); at != seconds_.end() && at->first - covered <= longest_stall;
             at = seconds_.erase(at)) {
            Micros idle = 0;
            for (; covered < at->first; covered += second, ++total) {
                if (sparse && covered < at->second.first_start) {
                    idle += second;
                } else {
                    samples.push_back(
                        {.time = covered + second, .duration = second + std::exchange(idle, 0)});
                    if (const Micros age = covered + second - at->second.first_start; age >= second) {
                        samples.back().oldest_waiting_ms = to_ms(age);
                    }
                }
            }
            run_end = at->second.last_end + 1;
            samples.push_back(take_sample(at->first, at->second));
            samples.back().duration += idle;
            covered += second;
            if (++total > most_samples) return too_many_samples(model.file);
        }
        trim_ends(samples, run_start, run_end);
    }
    return {};
}

}  // namespace wbt
