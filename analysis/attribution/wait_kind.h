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

WBT_NAMED_ENUM(WaitKind, other, running, run_queue, io, short_, log_lock, dirty_throttle, page_writeback,
               page_under_writeback, stable_page, page_lock, request_slot, writeback_throttling, cache_flush,
               raid, direct_io, direct_io_drain, read, discard, sync_work, ordered_extent, free_space,
               journal_commit, journal_batching, journal_locked, journal_write, log_force, log_space,
               metadata_buffer, inode_lock, metadata_lock, position_lock, frozen, io_cost, io_latency,
               memory_high, reclaim, swap)

struct WaitTraits {
    WaitKind kind;
    std::string_view label;  // for people
    WaitOn on = WaitOn::unknown;
    Cause cause = Cause::unexplained;  // with `detail`: of a fixed kind, or where the trail ends
    Detail detail = Detail::unknown_wait;
};

WaitKind classify(const Sleep& sleep);
const WaitTraits& traits_of(WaitKind kind);

}  // namespace wbt
