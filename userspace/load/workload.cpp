#include "userspace/load/workload.h"

#include <algorithm>
#include <cmath>

namespace wbt::load {

Arrival Arrivals::next() {
    const std::scoped_lock lock(mutex_);
    // A tiny rate must not overflow the clock.
    constexpr double never_s = 4e9;
    if (rate_ > 0) offset_s_ = std::min(offset_s_ - std::log1p(-random_.fraction()) / rate_, never_s);
    return {number_++, std::llround(offset_s_ * 1e9)};
}

PageChooser::PageChooser(const LoadOptions& options)
    : clients_(options.clients), seed_(options.seed), page_count_(options.data.pages()) {}

void PageChooser::choose(std::uint64_t transaction, std::vector<std::uint64_t>& pages) const {
    pages.resize(clients_.pages);
    Random random(seed_, transaction);
    std::uint64_t position = transaction * pages.size();
    for (std::uint64_t& page : pages) {
        if (clients_.access == Access::sequential) {
            page = position++ % page_count_;
        } else {
            page = clients_.skew == 0 ? random() % page_count_ : skewed_page(random.fraction());
        }
    }
}

// Inverts the continuous form of Zipf's law, whose density is rank^-skew.
std::uint64_t PageChooser::skewed_page(double fraction) const {
    const double log_end = std::log(static_cast<double>(page_count_ + 1));
    const double power = 1 - clients_.skew;
    const double log_rank =
        power == 0 ? fraction * log_end : std::log1p(fraction * std::expm1(power * log_end)) / power;
    const auto rank =
        std::clamp<std::uint64_t>(static_cast<std::uint64_t>(std::exp(log_rank)), 1, page_count_);
    // Hot pages lie all over a real table. A prime above any page count makes this a permutation.
    constexpr std::uint64_t scatter = 2654435761;
    return rank * scatter % page_count_;
}

}  // namespace wbt::load
