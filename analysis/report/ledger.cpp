#include "analysis/report/ledger.h"

namespace wbt {
namespace {

constexpr std::size_t most_kept_pieces = 24;
// Short waits within this much time are one piece from the start.
constexpr Micros finest = 5 * millisecond;

}  // namespace

void Ledger::Piece::absorb(const Piece& other) {
    span = {std::min(span.from, other.span.from), std::max(span.to, other.span.to)};
    if (other.blame.total() > blame.total()) root = other.root;
    if (other.blocked > blocked) holder = other.holder, lock = other.lock;
    blame.add(other.blame);
    slow += other.slow;
    blocked += other.blocked;
}

void Ledger::add(Piece piece) {
    pieces_.push_back(std::move(piece));
    if (pieces_.size() <= most_kept_pieces) return;
    const auto blur = [&](std::size_t first) {
        const Span one = pieces_[first].span, next = pieces_[first + 1].span;
        const Micros to = std::max(one.to, next.to);
        return static_cast<double>(to - std::min(one.from, next.from)) /
               static_cast<double>(std::max<Micros>(end() - to, 0) + finest);
    };
    std::size_t best = 0;
    double least = blur(0);
    for (std::size_t first = 1; first + 1 < pieces_.size(); ++first) {
        if (const double each = blur(first); each < least) least = each, best = first;
    }
    pieces_[best].absorb(pieces_[best + 1]);
    pieces_.erase(pieces_.begin() + static_cast<std::ptrdiff_t>(best) + 1);
}

void Ledger::add_wait(const SiteRef& site, Span span, const Blame& blame, bool is_slow) {
    if (pieces_.empty() || !pieces_.back().root || span.to - pieces_.back().span.from > finest)
        add({span, site});
    Piece& last = pieces_.back();
    last.span.to = std::max(last.span.to, span.to);
    last.blame.add(blame);
    if (is_slow) last.slow += blame.total();
}

std::vector<Ledger::Piece> Ledger::within(Span span) const {
    std::vector<Piece> found;
    for (const Piece& piece : pieces_) {
        const Span part = piece.span.within(span);
        if (part.empty()) continue;
        const double scale = static_cast<double>(part.length()) / static_cast<double>(piece.span.length());
        found.push_back({.span = part,
                         .root = piece.root,
                         .slow = piece.slow * scale,
                         .holder = piece.holder,
                         .lock = piece.lock,
                         .blocked = piece.blocked * scale});
        found.back().blame.add(piece.blame, scale);
    }
    return found;
}

}  // namespace wbt
