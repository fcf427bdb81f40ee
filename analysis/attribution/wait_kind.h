// Where a task waited, as its kernel stack shows, and so how to find whose work it waited for.
#pragma once

#include <cstdint>
#include <string_view>

#include "analysis/trace/event.h"

namespace wbt {

enum class WaitOn : std::uint8_t {
    own_io,        // the disk, for a request of its own
    disk,          // the disk, for a slot or for somebody's request
    log,           // the disk, by way of workers that write the log
    journal,       // the task that wakes it, which commits
    task_or_disk,  // whichever of them holds a page or a buffer
    lock,          // the task that wakes it, which holds a lock
    freeze,
    dirty_pages,
    fixed,  // the kind itself says it all
    unknown,
};

struct WaitKind {
    std::string_view name;
    std::string_view label;  // for people
    WaitOn on = WaitOn::unknown;
    Cause cause = Cause::unexplained;  // with `detail`: of a fixed kind, or where the trail ends
    std::string_view detail = "unknown_wait";
};

// The results live for ever, so their addresses can stand for them.
const WaitKind& classify(const Sleep& sleep);
const WaitKind& wait_kind_named(std::string_view name);

}  // namespace wbt
