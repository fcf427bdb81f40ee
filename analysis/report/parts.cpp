#include "analysis/report/parts.h"

#include <functional>
#include <numeric>

#include "analysis/base/text.h"

namespace wbt {

std::vector<Part> parts_of(const ShareList& micros) {
    std::vector<Part> parts;
    parts.reserve(micros.shares().size());
    for (const Share& share : micros.shares()) {
        parts.push_back({share.origin, share.own, share.origin->inferred, share.amount / millisecond,
                         static_cast<std::uint64_t>(std::min(share.bytes.moved() + 0.5, 0x1p60)),
                         share.sibling});
    }
    std::ranges::stable_sort(parts, std::greater{}, &Part::ms);
    return parts;
}

std::vector<Part> culprits_of(const ShareList& micros) {
    struct Files {
        Part part;
        double bytes = 0, inferred_ms = 0, own_ms = 0, sibling_ms = 0;
        std::map<std::string_view, std::pair<double, double>> bytes_and_ms;
    };
    std::map<std::tuple<Cause, Detail, std::uint64_t, std::uint64_t, std::string_view>, Files> culprits;
    for (const Part& part : parts_of(micros)) {
        const Origin& origin = *part.origin;
        // Without a process, a device or a cgroup is told from another by its path.
        const bool is_place = origin.cause == Cause::device || origin.cause == Cause::io_limit;
        Files& files = culprits[{origin.cause, origin.detail, work_hash(origin.process, origin.task),
                                 origin.dirtier && !origin.has_producer() ? origin.dirtier->key : 0,
                                 is_place ? std::string_view(origin.path) : ""}];
        if (!files.part.origin) files.part.origin = part.origin;
        files.part.ms += part.ms;
        files.inferred_ms += part.inferred ? part.ms : 0;
        files.sibling_ms += part.sibling ? part.ms : 0;
        files.own_ms += part.own ? part.ms : 0;
        if (origin.path.empty()) continue;
        files.bytes += static_cast<double>(part.bytes);
        files.bytes_and_ms[origin.path].first += static_cast<double>(part.bytes);
        files.bytes_and_ms[origin.path].second += part.ms;
    }
    std::vector<Part> parts;
    for (auto& [name, files] : culprits) {
        Origin origin = *files.part.origin;
        std::string_view path = files.bytes_and_ms.empty() ? "" : files.bytes_and_ms.begin()->first;
        for (const auto& [each, amounts] : files.bytes_and_ms) path = common_directory(path, each);
        for (const auto& [each, amounts] : files.bytes_and_ms) {
            if (files.bytes > 0 ? 2 * amounts.first > files.bytes : 2 * amounts.second > files.part.ms)
                path = each;
        }
        if (origin.main_file.empty() && path == common_directory(path, origin.path) && path != origin.path)
            origin.main_file = origin.path;
        origin.path = std::string(path);
        origin.inferred = 2 * files.inferred_ms > files.part.ms;
        parts.push_back({share(origin), 2 * files.own_ms > files.part.ms, origin.inferred, files.part.ms, 0,
                         2 * files.sibling_ms > files.part.ms});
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

double total_ms(const std::vector<Part>& parts) {
    return std::transform_reduce(parts.begin(), parts.end(), 0.0, std::plus{}, std::mem_fn(&Part::ms));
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

}  // namespace wbt
