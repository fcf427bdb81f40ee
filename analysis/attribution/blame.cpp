#include "analysis/attribution/blame.h"

#include <functional>
#include <utility>

namespace wbt {

void ShareList::add(const OriginRef& origin, double amount, Volume bytes, bool own) {
    if (amount <= 0) return;
    insert(origin, amount, bytes, own);
    if (shares_.size() <= capacity_) return;
    fold_smallest(true);
    if (shares_.size() > capacity_ * 3 / 4) fold_smallest(false);
}

void ShareList::add(const ShareList& other, double scale) {
    for (const Share& share : other.shares_) add(share.origin, share.amount * scale, share.bytes, share.own);
}

void ShareList::shrink(std::size_t capacity) {
    const std::size_t usual = std::exchange(capacity_, capacity);
    if (shares_.size() > capacity_) fold_smallest(false);
    capacity_ = usual;
    shares_.shrink_to_fit();
}

double ShareList::total() const {
    double sum = 0;
    for (const Share& share : shares_) sum += share.amount;
    return sum;
}

void ShareList::insert(const OriginRef& origin, double amount, Volume bytes, bool own) {
    const std::uint64_t key = origin->key + own;
    const auto known = std::ranges::find(shares_, key, &Share::key);
    if (known == shares_.end()) return shares_.push_back({origin, amount, bytes, own, key});
    known->amount += amount;
    known->bytes.transferred += bytes.transferred;
    known->bytes.flushed += bytes.flushed;
}

void ShareList::fold_smallest(bool keep_process) {
    std::ranges::sort(shares_, std::greater{}, &Share::amount);
    const std::vector<Share> smallest(shares_.begin() + static_cast<std::ptrdiff_t>(capacity_ / 2),
                                      shares_.end());
    shares_.resize(capacity_ / 2);
    for (const Share& small : smallest) {
        const Origin& origin = *small.origin;
        // Only a made-up trace has more details than fit.
        const bool keep_detail =
            keep_process || shares_.size() < std::max<std::size_t>(capacity_, 24) - cause_count;
        insert(share(Origin{origin.cause, keep_detail ? origin.detail : Detail::none,
                            keep_process ? origin.process : nullptr, "", origin.inferred}),
               small.amount, small.bytes, small.own);
    }
}

}  // namespace wbt
