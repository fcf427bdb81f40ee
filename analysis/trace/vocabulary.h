// The closed sets of words in a trace. docs/method.md says what each means.
#pragma once

#include <array>

#include "analysis/base/named_enum.h"

namespace wbt {

// The numbers are stored in traces.
WBT_NAMED_ENUM(Cause, unexplained, kernel_writeback, app_flush, journal, other_io, io_limit, device, lock,
               cpu)
constexpr std::size_t cause_count = 9;

template <class T>
struct PerCause : std::array<T, cause_count> {
    using std::array<T, cause_count>::operator[];
    T& operator[](Cause cause) { return this->data()[static_cast<std::size_t>(cause)]; }
    const T& operator[](Cause cause) const { return this->data()[static_cast<std::size_t>(cause)]; }
};

// In the order in which they are shown.
inline constexpr std::array shown_causes{
    Cause::kernel_writeback, Cause::app_flush, Cause::journal, Cause::other_io,   Cause::io_limit,
    Cause::device,           Cause::lock,      Cause::cpu,     Cause::unexplained};

inline std::string_view label_of(Cause cause) {
    constexpr PerCause<std::string_view> labels{"unexplained",
                                                "kernel writeback",
                                                "application flush",
                                                "journal",
                                                "other I/O",
                                                "I/O limit",
                                                "device",
                                                "lock",
                                                "CPU"};
    return labels[cause];
}

// In the order of wbt_call. A kernel thread is in `none`, and the sync calls come last.
#define WBT_CALLS                                                                                            \
    none, other, page_fault, read, write, open, close, rename, unlink, truncate, fallocate, fadvise, umount, \
        mount, ioctl, freeze, stat, mkdir, readdir, lseek, exit, io_submit, io_uring, sync_file_range,       \
        fsync, fdatasync, msync, syncfs, sync

// Traces store these two by name. A later version's names are read as `other`.
WBT_NAMED_ENUM(CallName, WBT_CALLS, log_wait, lock_wait)
// clang-format off
WBT_NAMED_ENUM(Detail, WBT_CALLS, o_sync,
    background, periodic, vmscan, laptop_timer, fs_free_space, foreign_flush, dontcache, dirty_throttle,
    commit, metadata, ordered_data, journaled_data, log_space,
    direct_write, discard, swap,
    io_dot_max, blkio_dot_throttle, io_dot_cost, io_dot_latency, memory_dot_high,
    slow, inode, file_position, wal_write, running, run_queue,
    unknown_origin, unknown_wait, unknown_disk, disk_idle, before_trace, lost_events, long_chain,
    lock_still_held, elsewhere)
// clang-format on

// What can hide the answer. Traces store it by name too.
WBT_NAMED_ENUM(BlindKind, other, no_trace, no_activity, incomplete, lost_events, filter, before_trace,
               async_io, mount_beneath, no_requests, pid_namespace, no_symbols, unexplained, silent_load,
               unseen_waiter, server_log, open_wait, kernel_feature)

// What a line of a server's log means: storage was slow, it held its clients back, or a job of its own ran.
// Traces store it by name too.
WBT_NAMED_ENUM(NoticeSense, other, slow_storage, throttle, work)

// The calls whose job is to flush: fsync and its kin.
constexpr bool is_sync_call(CallName call) {
    return call >= CallName::sync_file_range && call <= CallName::sync;
}

constexpr bool is_commit(CallName call) {
    return call == CallName::fsync || call == CallName::fdatasync || call == CallName::msync ||
           call == CallName::log_wait;
}

// Of a CallName or a Detail.
template <class Name>
constexpr bool flushes_everything(Name name) {
    return name == Name::sync || name == Name::syncfs || name == Name::umount || name == Name::freeze;
}

// Of the flush that a system call made.
constexpr Detail detail_of(CallName call) {
    return call == CallName::exit ? Detail::close : static_cast<Detail>(call);
}

}  // namespace wbt
