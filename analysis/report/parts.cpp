#include "analysis/report/parts.h"

#include <functional>

namespace wbt {

std::vector<Part> parts_of(const ShareList& micros) {
    std::vector<Part> parts;
    parts.reserve(micros.shares().size());
    for (const Share& share : micros.shares()) {
        parts.push_back({share.origin, share.own, share.origin->inferred, share.amount / millisecond,
                         static_cast<std::uint64_t>(std::min(share.bytes.moved() + 0.5, 0x1p60))});
    }
    std::ranges::stable_sort(parts, std::greater{}, &Part::ms);
    return parts;
}

std::vector<WaitShare> wait_shares_of(const WaitTimes& waits) {
    std::vector<WaitShare> shares;
    for (const auto& [kind, micros] : waits.times()) shares.push_back({kind, to_ms(micros)});
    std::ranges::stable_sort(shares, std::greater{}, &WaitShare::ms);
    return shares;
}

PerCause<double> sum_by_cause(const std::vector<Part>& parts) {
    PerCause<double> ms{};
    for (const Part& part : parts) ms[part.origin->cause] += part.ms;
    return ms;
}

std::array<Cause, cause_count> largest_first(const PerCause<double>& by_cause) {
    auto order = shown_causes;
    std::ranges::sort(order, {}, [&](Cause cause) { return std::pair(-by_cause[cause], cause); });
    return order;
}

Latency latency_of(const Histogram& histogram) {
    if (histogram.count == 0) return {};
    return {histogram.mean_ms(),
            histogram.stddev_ms(),
            histogram.quantile_ms(0.5),
            histogram.quantile_ms(0.95),
            histogram.quantile_ms(0.99),
            histogram.quantile_ms(0.999),
            histogram.max_ms};
}

}  // namespace wbt
