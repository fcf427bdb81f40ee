#include "analysis/attribution/blame.h"

#include <functional>
#include <span>

#include "analysis/base/text.h"

namespace wbt {

void ShareList::add(const OriginRef& origin, double amount, Volume bytes, bool own) {
    if (amount <= 0) return;
    insert(origin, amount, bytes, own);
    if (shares_.size() <= capacity_) return;
    fold_after(capacity_ / 2, true);
    if (shares_.size() > capacity_ * 3 / 4) fold_after(capacity_ / 2, false);
}

void ShareList::add(const ShareList& other, double scale) {
    for (const Share& share : other.shares_) add(share.origin, share.amount * scale, share.bytes, share.own);
}

void ShareList::add_inferred(const ShareList& weights, double amount) {
    const double whole = weights.total();
    for (const Share& weight : weights.shares_) {
        Origin presumed = *weight.origin;
        presumed.inferred = true;
        add(share(std::move(presumed)), amount * weight.amount / whole);
    }
}

void ShareList::shrink(std::size_t capacity) {
    if (shares_.size() > capacity) fold_after(capacity / 2, false);
    shares_.shrink_to_fit();
}

void ShareList::fold_below(double amount) {
    constexpr std::size_t few = 4;
    const auto large = [&] {
        return static_cast<std::size_t>(
            std::ranges::count_if(shares_, [&](const Share& share) { return share.amount >= amount; }));
    };
    fold_after(large(), true);
    if (shares_.size() > large() + few) fold_after(large(), false);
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
    known->bytes += bytes;
}

void ShareList::fold_after(std::size_t kept, bool keep_process) {
    // Only a made-up trace has more details than this.
    constexpr std::size_t most_details = 15;
    struct Group {
        Share sum;
        Detail detail;
        std::string_view path;
        bool is_one = true;
    };
    const auto process_of = [&](const Origin& origin) {
        return keep_process && origin.process ? origin.process->key : 0;
    };
    std::ranges::sort(shares_, std::greater{}, &Share::amount);
    std::vector<Group> groups;
    for (const Share& small : std::span(shares_).subspan(kept)) {
        const Origin& origin = *small.origin;
        const Detail detail = keep_process || groups.size() < most_details ? origin.detail : Detail::none;
        const auto group = std::ranges::find_if(groups, [&](const Group& each) {
            const Origin& other = *each.sum.origin;
            return other.cause == origin.cause && each.detail == detail &&
                   process_of(other) == process_of(origin) && other.inferred == origin.inferred &&
                   each.sum.own == small.own;
        });
        if (group == groups.end()) {
            groups.push_back({small, detail, origin.path, detail == origin.detail});
            continue;
        }
        group->sum.amount += small.amount;
        group->sum.bytes += small.bytes;
        group->is_one = false;
        if (!origin.path.empty()) group->path = common_directory(group->path, origin.path);
    }
    shares_.resize(kept);
    for (const auto& [sum, detail, path, is_one] : groups) {
        const Origin& first = *sum.origin;
        insert(is_one ? sum.origin
                      : share(Origin{first.cause, detail, keep_process ? first.process : nullptr,
                                     std::string(path), first.inferred}),
               sum.amount, sum.bytes, sum.own);
    }
}

}  // namespace wbt
