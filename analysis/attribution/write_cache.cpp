#include "analysis/attribution/write_cache.h"

#include <utility>

namespace wbt {
namespace {

constexpr std::size_t most_recent = 4096;
// A virtual disk's cache is its host's page cache, which is written back after about this long.
constexpr Micros cache_lifetime = 30 * second;

void weigh(Debts& debts, const OriginRef& origin, std::uint64_t bytes) {
    debts.add(origin, static_cast<double>(bytes), {.flushed = static_cast<double>(bytes)});
}

}  // namespace

void WriteCache::add(Micros issued, const OriginRef& origin, std::uint64_t bytes) {
    if (!recent_.empty() && recent_.back().origin->key == origin->key &&
        issued - recent_.back().issued < millisecond) {
        recent_.back().bytes += bytes;
        return;
    }
    while (recent_.size() >= most_recent ||
           (!recent_.empty() && issued - recent_.front().issued > cache_lifetime)) {
        const Write& oldest = recent_.front();
        if (issued - oldest.issued <= cache_lifetime) weigh(settled_, oldest.origin, oldest.bytes);
        recent_.pop_front();
    }
    if (issued - settled_since_ > cache_lifetime) {
        fading_ = std::exchange(settled_, Debts());
        settled_since_ = issued;
    }
    recent_.push_back({issued, origin, bytes});
}

Debts WriteCache::flush(Micros issued) {
    Debts debts = std::exchange(settled_, Debts());
    debts.add(std::exchange(fading_, Debts()));
    std::erase_if(recent_, [&](const Write& write) {
        if (write.issued <= issued) weigh(debts, write.origin, write.bytes);
        return write.issued <= issued;
    });
    return debts;
}

}  // namespace wbt
