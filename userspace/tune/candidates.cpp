#include "userspace/tune/candidates.h"

#include <algorithm>
#include <cmath>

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
    if (!label.empty()) return label;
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

std::vector<Candidate> candidates_for(const twin::Twin& twin) {
    const load::CheckpointOptions& traced = twin.load.checkpoint;
    const DataLayout layout = twin.load.data.layout;
    const auto spread = static_cast<Micros>(static_cast<double>(traced.interval) * traced.completion_target);
    const std::uint64_t size = traced.pacing == Pacing::postgres ? traced.flush_after
                               : traced.by_offset()              ? traced.bytes_per_sync
                                                                 : 0;
    std::vector<Candidate> all{{traced.pacing, size, spread > 0, layout, "as traced", spread, true}};
    const auto add = [&](Pacing pacing, std::uint64_t bytes, Micros over, std::string label,
                         bool is_setting = true) {
        if (!is_setting || pacing != traced.pacing || bytes != size || over != spread)
            all.push_back({pacing, bytes, over > 0, layout, std::move(label), over, is_setting});
    };
    // So long that the checkpoint takes this share of the disk, if it then ends before the next. 0 where that
    // is hardly longer than it was.
    const auto longer = [&](double share) -> Micros {
        const auto bytes = static_cast<double>(twin.load.data.listed_bytes());
        double seconds = twin.traced.disk_bytes_per_s > 0 ? bytes / twin.traced.disk_bytes_per_s / share : 0;
        if (twin.traced.server == "postgres") seconds = std::max(seconds, 2 * to_seconds(spread));
        // A higher limit on the log makes more time, up to the timer.
        const Micros period =
            twin.traced.trigger == twin::Trigger::log_volume ? twin.traced.timer : twin.traced.period;
        if (period > 0) seconds = std::min(seconds, 0.9 * to_seconds(period));
        return seconds > 1.4 * to_seconds(spread) ? static_cast<Micros>(seconds * second) : 0;
    };
    if (twin.traced.server == "postgres") {
        add(Pacing::postgres, 256 * kib, spread, "flush_after 256kB");
        add(Pacing::postgres, 64 * kib, spread, "flush_after 64kB");
        if (const Micros over = longer(0.1))
            add(Pacing::postgres, 256 * kib, over, "256kB, over " + format_ms(to_ms(over)));
    } else if (twin.traced.server == "rocksdb") {
        add(Pacing::rocksdb, mib, spread, "bytes_per_sync 1MB");
        add(Pacing::rocksdb_strict, mib, spread, "1MB, strict");
        for (const double share : {0.5, 0.25}) {
            const Micros over = longer(share);
            if (over == 0 || over == all.back().spread_over) continue;
            add(Pacing::rocksdb, 256 * kib, over,
                "256kB, limit " +
                    format_bytes(
                        std::llround(static_cast<double>(twin.load.data.listed_bytes()) / to_seconds(over))) +
                    "/s");
        }
    }
    add(Pacing::bounded, 128 * kib, spread, "bounded (no setting)", false);
    add(Pacing::none, 0, 0, "flat out (no setting)", false);
    return all;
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
