#include "userspace/record/sorter.h"

#include <algorithm>
#include <utility>

namespace wbt {
namespace {

using Block = EventBatch::Block;

constexpr std::size_t block_events = 128;

Micros end_of(const Block& block) {
    return time_of(block.back());
}

// Moves the events from `first` on into a block of their own.
Block split_off(Block& block, Block::iterator first) {
    Block later;
    later.reserve(block_events);
    later.assign(std::make_move_iterator(first), std::make_move_iterator(block.end()));
    block.erase(first, block.end());
    return later;
}

}  // namespace

std::size_t EventBatch::size() const {
    std::size_t events = 0;
    for (const Block& block : blocks) events += block.size();
    return events;
}

void Sorter::add(Event&& event) {
    const Micros time = time_of(event);
    if (time < latest_) return insert_late(std::move(event));
    latest_ = time;
    if (held_.empty() || held_.back().size() >= block_events) held_.emplace_back().reserve(block_events);
    held_.back().push_back(std::move(event));
}

void Sorter::insert_late(Event&& event) {
    if (time_of(event) < start_) return;
    if (const Micros delay = released_until_ - time_of(event); delay > 0) {
        // A call must still begin before its sleeps.
        if (auto* call = std::get_if<Call>(&event)) call->duration += delay;
        visit_fact(event, [&](auto& fact) { fact.time = released_until_; });
    }
    const Micros time = time_of(event);
    if (held_.empty()) held_.emplace_back();
    // The last block takes whatever is later than the others.
    const auto block = std::ranges::upper_bound(held_.begin(), held_.end() - 1, time, {}, end_of);
    block->insert(std::ranges::upper_bound(*block, time, {}, time_of), std::move(event));
    if (block->size() >= 2 * block_events)
        held_.insert(block + 1, split_off(*block, block->begin() + block_events));
}

EventBatch Sorter::release(Micros time) {
    released_until_ = std::max(released_until_, time);
    latest_ = std::max(latest_, released_until_);
    EventBatch batch;
    for (; !held_.empty() && end_of(held_.front()) <= released_until_; held_.pop_front())
        batch.blocks.push_back(std::move(held_.front()));
    Block last;
    if (!held_.empty()) {
        last = std::move(held_.front());
        held_.front() = split_off(last, std::ranges::upper_bound(last, released_until_, {}, time_of));
    }
    last.emplace_back(Tick{released_until_});
    batch.blocks.push_back(std::move(last));
    // Whoever holds the batch limits its memory by counting events.
    for (Block& block : batch.blocks) {
        if (block.size() < block.capacity() / 4) block.shrink_to_fit();
    }
    return batch;
}

}  // namespace wbt
