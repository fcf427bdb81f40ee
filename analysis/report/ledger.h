// What one thread has lately waited for, itself or behind others. The older it is, the coarser.
#pragma once

#include "analysis/attribution/blame.h"

namespace wbt {

class Ledger {
  public:
    // The amounts are spread evenly over the span, and need not fill it.
    struct Piece {
        Span span;
        SiteRef root;  // the thread that waited on storage; null when none did
        Blame blame{12};
        double slow = 0;  // how much of the blame was in slow calls
        SiteRef holder;   // these three: a server's lock, while its holder did not wait on storage
        PublicText lock;
        double blocked = 0;

        void absorb(const Piece& other);
    };

    void add(Piece piece);
    void add_wait(const SiteRef& site, Span span, const Blame& blame, bool is_slow);
    std::vector<Piece> within(Span span) const;
    Micros end() const { return pieces_.empty() ? 0 : pieces_.back().span.to; }

  private:
    std::vector<Piece> pieces_;  // in the order of their ends
};

}  // namespace wbt
