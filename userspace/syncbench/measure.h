#pragma once

#include <functional>

#include "userspace/syncbench/committer.h"
#include "userspace/syncbench/results.h"

namespace wbt::syncbench {

// Called just before the first operation and just after the last.
struct Bracket {
    std::function<void()> begin, end;
};

// Runs the test's committers for `duration`, and for at least one operation each. It ends early when the
// file has no more room or a stop is asked for.
Result<Timing> measure(const Test& test, const Target& target, Micros duration, const Bracket& bracket);

}  // namespace wbt::syncbench
