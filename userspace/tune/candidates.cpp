#include "userspace/tune/candidates.h"

#include <algorithm>

namespace wbt::tune {
namespace {

using load::DataLayout;
using load::Pacing;

template <class Figure>
double median_of(const std::vector<Trial>& trials, Figure figure) {
    std::vector<double> values;
    for (const Trial& trial : trials) values.push_back(static_cast<double>(std::invoke(figure, trial)));
    std::ranges::sort(values);
    return (values[(values.size() - 1) / 2] + values[values.size() / 2]) / 2;
}

}  // namespace

std::string Candidate::name() const {
    std::string text(load::pacing_names[static_cast<std::size_t>(pacing)]);
    if (size != 0) text += " " + load::spell_size(size);
    if (layout == DataLayout::new_files && pacing == Pacing::none) text += ", new files";
    return spread ? text + ", spread" : text;
}

std::vector<Candidate> all_candidates() {
    return {
        {Pacing::none},
        {Pacing::none, 0, true},
        {Pacing::postgres, 256 * kib},
        {Pacing::postgres, 64 * kib, true},
        {Pacing::postgres, 256 * kib, true},
        {Pacing::postgres, 2 * mib, true},
        {Pacing::none, 0, false, DataLayout::new_files},
        {Pacing::rocksdb, mib, false, DataLayout::new_files},
        {Pacing::rocksdb_strict, mib, false, DataLayout::new_files},
        {Pacing::rocksdb_strict, mib, true, DataLayout::new_files},
        {Pacing::bounded, 64 * kib},
        {Pacing::bounded, 256 * kib},
        {Pacing::bounded, mib},
        {Pacing::bounded, 4 * mib},
        {Pacing::adaptive},
    };
}

double Measured::checkpoint_s() const {
    return median_of(trials, &Trial::checkpoint_s);
}

double Measured::sync_s() const {
    return median_of(trials, &Trial::sync_s);
}

double Measured::quantile_ms(double fraction) const {
    return median_of(trials, [=](const Trial& trial) { return trial.latency.quantile_ms(fraction); });
}

double Measured::bytes() const {
    return median_of(trials, &Trial::bytes);
}

Histogram Measured::pooled_latency() const {
    Histogram pooled;
    for (const Trial& trial : trials) pooled.merge(trial.latency);
    return pooled;
}

}  // namespace wbt::tune
