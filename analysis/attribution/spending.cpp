#include "analysis/attribution/spending.h"

namespace wbt {
namespace {

// Finer than any pause that is worth explaining.
constexpr Micros mark_spacing = 5 * millisecond;
// A cap shows within a few of its pauses, and those are then judged again.
constexpr Micros marks_kept = 30 * second;
constexpr std::size_t most_entries = 2048;

}  // namespace

void Spending::add(Micros time, const OriginRef& origin, Usage usage) {
    if (ring_.empty()) ring_.resize(most_entries);
    if (Entry& last = ring_[newest_]; last.origin == origin && time - last.time < mark_spacing) {
        last.usage = last.usage + usage;
        return;
    }
    newest_ = (newest_ + 1) % most_entries;
    Entry& entry = ring_[newest_];
    entry.time = time;
    entry.origin = origin;
    entry.usage = usage;
}

void Spending::mark(const Mark& mark) {
    if (!marks_.empty() && mark.time - marks_.back().time < mark_spacing && !mark.exhausted) return;
    marks_.push_back(mark);
    while (mark.time - marks_.front().time > marks_kept) marks_.pop_front();
}

Usage Spending::within(Span span, Usage total) const {
    const auto before = [&](Micros time) {
        const auto next = std::ranges::lower_bound(marks_, time, {}, &Mark::time);
        return next == marks_.end() ? total : next->before;
    };
    return before(span.to) - before(span.from);
}

Debts Spending::spenders(Span span, Currency currency) const {
    Debts debts;
    for (std::size_t age = 0; age < ring_.size(); ++age) {
        const Entry& entry = ring_[(newest_ + most_entries - age) % most_entries];
        if (!entry.origin || entry.time + mark_spacing < span.from) break;
        if (entry.time <= span.to) debts.add(entry.origin, entry.usage.*currency);
    }
    return debts;
}

}  // namespace wbt
