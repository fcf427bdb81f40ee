#include "userspace/watch/registry.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

namespace wbt::watch {
namespace {

std::string label_text(const std::string& name, std::string_view value) {
    std::string text = name + "=\"";
    for (const char letter : value) {
        if (letter == '\\' || letter == '"' || letter == '\n') text += '\\';
        text += letter == '\n' ? 'n' : letter;
    }
    return text + '"';
}

Labels with_label(Labels labels, const std::string& name, double value) {
    labels[name] = std::isinf(value) ? "+Inf" : fmt::to_string(value);
    return labels;
}

}  // namespace

std::string sample_line(const std::string& name, const Labels& labels, double value) {
    std::vector<std::string> pairs;
    for (const auto& [label, text] : labels) pairs.push_back(label_text(label, text));
    return fmt::format("{}{} {}\n", name, pairs.empty() ? "" : fmt::format("{{{}}}", fmt::join(pairs, ",")),
                       std::isnan(value) ? "NaN" : fmt::to_string(value));
}

const std::vector<double>& Buckets::bounds() {
    static const std::vector<double> all{0.0001, 0.00025, 0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05,
                                         0.1,    0.25,    0.5,    1,     2.5,    5,     10,   30};
    return all;
}

void Buckets::observe(double value, double times) {
    const std::lock_guard lock(mutex_);
    counts_[std::ranges::lower_bound(bounds(), value) - bounds().begin()] += times;
    sum_ += times * value;
}

std::string Buckets::lines(const std::string& name, const Labels& labels) const {
    const std::lock_guard lock(mutex_);
    std::string text = sample_line(name + "_count", labels, std::reduce(counts_.begin(), counts_.end())) +
                       sample_line(name + "_sum", labels, sum_);
    double so_far = 0;
    for (std::size_t bucket = 0; bucket < counts_.size(); ++bucket) {
        const double bound = bucket < bounds().size() ? bounds()[bucket] : HUGE_VAL;
        text += sample_line(name + "_bucket", with_label(labels, "le", bound), so_far += counts_[bucket]);
    }
    return text;
}

void Quantiles::observe(double value) {
    constexpr std::size_t most_kept = 100;
    const std::lock_guard lock(mutex_);
    if (latest_.size() == most_kept) latest_.pop_front();
    latest_.push_back(value);
    ++count_;
    sum_ += value;
}

std::string Quantiles::lines(const std::string& name, const Labels& labels) const {
    const std::lock_guard lock(mutex_);
    std::string text =
        sample_line(name + "_count", labels, count_) + sample_line(name + "_sum", labels, sum_);
    std::vector<double> sorted(latest_.begin(), latest_.end());
    std::ranges::sort(sorted);
    for (const double quantile : {0.5, 0.9, 0.99}) {
        const auto rank = static_cast<std::size_t>(quantile * static_cast<double>(sorted.size()));
        text += sample_line(name, with_label(labels, "quantile", quantile),
                            sorted.empty() ? std::nan("") : sorted[rank]);
    }
    return text;
}

}  // namespace wbt::watch
