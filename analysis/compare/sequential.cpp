#include "analysis/compare/sequential.h"

#include <algorithm>
#include <bit>

namespace wbt::compare {

constexpr unsigned first_look = 6;

bool is_look(unsigned rounds) {
    return rounds % first_look == 0 && std::has_single_bit(rounds / first_look);
}

double risk_share_at(unsigned rounds, bool is_last) {
    double left = 1;
    for (unsigned earlier = first_look; earlier < rounds; earlier *= 2) left *= 2.0 / 3;
    return is_last ? left : left / 3;
}

bool is_settled(const Comparison& comparison, Verdict previous) {
    // No number of rounds makes up for a missing result.
    if (comparison.verdict == Verdict::inconclusive) return !comparison.missing.empty();
    if (comparison.verdict == Verdict::equivalent || comparison.verdict == previous) return true;
    // A gain may yet turn out to have a price.
    const auto heads_for_worse = [](const Metric& metric) {
        const Judgement& judgement = metric.judgement;
        return metric.primary && judgement.verdict == Verdict::inconclusive &&
               !judgement.heads_for_equivalent &&
               (judgement.after > judgement.before) != metric.samples.higher_is_better;
    };
    if (comparison.verdict == Verdict::better && std::ranges::any_of(comparison.metrics, heads_for_worse))
        return false;
    return !comparison.reason || comparison.reason->certain || !comparison.reason->mechanism.empty();
}

}  // namespace wbt::compare
