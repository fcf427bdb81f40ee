#include "analysis/attribution/span_cache.h"

namespace wbt {
namespace {

// Blocks start at a multiple of their length.
constexpr Micros shortest_block = 1 << 10, longest_block = 1 << 18, blocks_in_block = 4;
constexpr std::size_t most_blocks = 1 << 16;
constexpr std::size_t crowd_of_origins = 6;

}  // namespace

void SpanCache::add(const Source& source, Span span, Micros settled, Blame& blame) {
    while (!span.empty() && span.from + shortest_block <= settled) {
        const auto fits = [&](Micros length) {
            return span.from % length == 0 && span.from + length <= std::min(span.to, settled);
        };
        Micros length = longest_block;
        while (length > shortest_block && !fits(length)) length /= blocks_in_block;
        const Span piece{span.from, std::min(span.from - span.from % length + length, span.to)};
        if (fits(length)) {
            blame.add(block(source, piece).blame);
        } else {
            add_edge(source, piece, settled, blame);
        }
        span.from = piece.to;
        while (blocks_.size() > most_blocks) blocks_.erase(blocks_.begin());
    }
    if (!span.empty()) source.explain(span, blame);
}

void SpanCache::add_edge(const Source& source, Span edge, Micros settled, Blame& blame) {
    const Micros from = edge.from - edge.from % shortest_block;
    const Span whole{from, from + shortest_block};
    const Block* around = nullptr;
    if (source.is_queue) {
        const auto known = blocks_.find({whole.to, shortest_block, source.key});
        around = known == blocks_.end() ? nullptr : &known->second;
    } else if (whole.to <= settled) {
        around = &block(source, whole);
    }
    if (around == nullptr || !(source.is_queue || around->is_crowded)) return source.explain(edge, blame);
    const double scale = static_cast<double>(edge.length()) / shortest_block;
    for (const Share& share : around->blame.shares())
        blame.add(share.origin, share.amount * scale, share.bytes * scale);
}

const SpanCache::Block& SpanCache::block(const Source& source, Span span) {
    const std::tuple name{span.to, span.length(), source.key};
    if (const auto known = blocks_.find(name); known != blocks_.end()) return known->second;
    Block made;
    if (source.is_queue && span.length() > shortest_block) {
        const Micros length = span.length() / blocks_in_block;
        for (Micros from = span.from; from < span.to; from += length)
            made.blame.add(block(source, {from, from + length}).blame);
    } else {
        source.explain(span, made.blame);
    }
    made.is_crowded = made.blame.shares().size() > crowd_of_origins;
    if (made.is_crowded) made.blame.fold_below(made.blame.total() / crowd_of_origins);
    return blocks_[name] = std::move(made);
}

void SpanCache::forget_before(Micros time) {
    blocks_.erase(blocks_.begin(), blocks_.lower_bound({time, 0, 0}));
}

void SpanCache::forget_after(Micros time) {
    blocks_.erase(blocks_.lower_bound({time, 0, 0}), blocks_.end());
}

}  // namespace wbt
