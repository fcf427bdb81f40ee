// When an experiment may stop. Each look at the results is a chance of a false verdict, so the looks share
// the risk.
#pragma once

#include "analysis/compare/comparison.h"

namespace wbt::compare {

// After 6, 12, 24, ... rounds. Fewer can decide a verdict, but leave the other metrics' intervals too wide to
// read.
bool is_look(unsigned rounds);

// As Terms::risk_share. A look takes a third of what the earlier ones left, and the last one all of it.
double risk_share_at(unsigned rounds, bool is_last);

// Whether more rounds would add nothing that a reader needs. `previous` is the verdict of the look before.
bool is_settled(const Comparison& comparison, Verdict previous);

}  // namespace wbt::compare
