#include "userspace/load/buffer_pool.h"

#include <utility>

namespace wbt::load {
namespace {

constexpr std::uint8_t dirty = 1;          // for the next checkpoint
constexpr std::uint8_t in_checkpoint = 2;  // on the present one's list, and not yet written
constexpr std::uint8_t changed = 4;        // since the latest checkpoint began

}  // namespace

bool DirtyPages::change(std::uint64_t page) {
    return (pages_[page].fetch_or(dirty | changed) & changed) == 0;
}

bool DirtyPages::evict(std::uint64_t page) {
    return (pages_[page].fetch_and(changed) & (dirty | in_checkpoint)) != 0;
}

std::vector<std::uint32_t> DirtyPages::begin_checkpoint() {
    std::vector<std::uint32_t> list;
    for (std::uint32_t page = 0; page < pages_.size(); ++page) {
        std::uint8_t flags = pages_[page].load(std::memory_order_relaxed);
        while (flags != 0 &&
               !pages_[page].compare_exchange_weak(flags, (flags & dirty) != 0 ? in_checkpoint : 0)) {
        }
        if ((flags & dirty) != 0) list.push_back(page);
    }
    return list;
}

bool DirtyPages::claim_for_checkpoint(std::uint64_t page) {
    return (pages_[page].fetch_and(dirty | changed) & in_checkpoint) != 0;
}

std::optional<std::uint64_t> ClockSweep::touch(std::uint64_t page) {
    constexpr std::int8_t highest_usage = 5;
    const std::scoped_lock lock(mutex_);
    if (usage_[page] != absent) {
        if (usage_[page] < highest_usage) ++usage_[page];
        return std::nullopt;
    }
    usage_[page] = 1;
    if (frames_.size() < capacity_) {
        frames_.push_back(static_cast<std::uint32_t>(page));
        return std::nullopt;
    }
    for (;;) {
        std::uint32_t& frame = frames_[hand_];
        hand_ = (hand_ + 1) % frames_.size();
        if (--usage_[frame] == absent) return std::exchange(frame, static_cast<std::uint32_t>(page));
    }
}

}  // namespace wbt::load
