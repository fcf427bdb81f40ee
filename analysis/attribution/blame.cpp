#include "analysis/attribution/blame.h"

#include <functional>
#include <span>

#include "analysis/base/text.h"

namespace wbt {

Kin kin_of(const Site& site, const Origin& origin) {
    if (!is_same_process(origin.process, *site.owner())) return {};
    if (!site.task || !origin.task || site.task->client || site.task->tid == origin.task->tid) return {true};
    // Threads of any name share the work on one file. Those of a pool are told apart by their files alone.
    if (!site.path.empty() && !origin.path.empty()) return {true, site.path != origin.path};
    return {true, have_other_jobs(*site.task, *origin.task)};
}

void ShareList::add(const OriginRef& origin, double amount, Volume bytes, Kin kin) {
    if (amount <= 0) return;
    insert(origin, amount, bytes, kin);
    if (shares_.size() <= capacity_) return;
    for (const Keep keep : {Keep::work, Keep::process, Keep::nobody}) {
        if (shares_.size() > capacity_ * 3 / 4) fold_after(capacity_ / 2, keep);
    }
}

void ShareList::add(const ShareList& other, double scale) {
    for (const Share& share : other.shares_)
        add(share.origin, share.amount * scale, share.bytes, share.kin());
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
    if (shares_.size() > capacity) fold_after(capacity / 2, Keep::nobody);
    shares_.shrink_to_fit();
}

void ShareList::fold_below(double amount) {
    constexpr std::size_t few = 4;
    const auto large = [&] {
        return static_cast<std::size_t>(
            std::ranges::count_if(shares_, [&](const Share& share) { return share.amount >= amount; }));
    };
    fold_after(large(), Keep::work);
    for (const Keep keep : {Keep::process, Keep::nobody}) {
        if (shares_.size() > large() + few) fold_after(large(), keep);
    }
}

double ShareList::total() const {
    double sum = 0;
    for (const Share& share : shares_) sum += share.amount;
    return sum;
}

void ShareList::insert(const OriginRef& origin, double amount, Volume bytes, Kin kin) {
    const std::uint64_t key = origin->key + kin.own + kin.sibling;
    const auto known = std::ranges::find(shares_, key, &Share::key);
    if (known == shares_.end()) return shares_.push_back({origin, amount, bytes, kin.own, kin.sibling, key});
    known->amount += amount;
    known->bytes += bytes;
}

void ShareList::fold_after(std::size_t kept, Keep keep) {
    // Only a made-up trace has more details than this.
    constexpr std::size_t most_details = 15;
    struct Group {
        Share sum;
        Detail detail;
        std::uint64_t who;
        std::string_view path;
        bool is_one = true;
    };
    const auto who_in = [&](const Origin& origin) -> std::uint64_t {
        if (keep == Keep::work)
            return work_hash(origin.process, origin.task) +
                   3 * work_hash(origin.dirtier, origin.dirtier_task);
        return keep == Keep::process && origin.process ? origin.process->key : 0;
    };
    std::ranges::sort(shares_, std::greater{}, &Share::amount);
    std::vector<Group> groups;
    for (const Share& small : std::span(shares_).subspan(kept)) {
        const Origin& origin = *small.origin;
        const std::uint64_t who = who_in(origin);
        const Detail detail =
            keep != Keep::nobody || groups.size() < most_details ? origin.detail : Detail::none;
        const auto group = std::ranges::find_if(groups, [&](const Group& each) {
            const Origin& other = *each.sum.origin;
            return other.cause == origin.cause && each.detail == detail && each.who == who &&
                   other.inferred == origin.inferred && each.sum.own == small.own &&
                   each.sum.sibling == small.sibling;
        });
        if (group == groups.end()) {
            groups.push_back({small, detail, who, origin.path, detail == origin.detail});
            continue;
        }
        group->sum.amount += small.amount;
        group->sum.bytes += small.bytes;
        group->is_one = false;
        if (!origin.path.empty()) group->path = common_directory(group->path, origin.path);
    }
    shares_.resize(kept);
    for (const auto& [sum, detail, who, path, is_one] : groups) {
        if (is_one) {
            insert(sum.origin, sum.amount, sum.bytes, sum.kin());
            continue;
        }
        const Origin& first = *sum.origin;
        Origin folded{first.cause, detail, keep != Keep::nobody ? first.process : nullptr, std::string(path),
                      first.inferred};
        if (keep == Keep::work)
            folded.task = first.task, folded.dirtier = first.dirtier,
            folded.dirtier_task = first.dirtier_task;
        if (keep == Keep::work) folded.main_file = first.main_file.empty() ? first.path : first.main_file;
        insert(share(std::move(folded)), sum.amount, sum.bytes, sum.kin());
    }
}

}  // namespace wbt
