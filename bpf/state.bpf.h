// The configuration, the ring, and the table of threads.
#pragma once

#include "bpf/events.h"
#include "bpf/guesses.bpf.h"
#include "bpf/pids.bpf.h"

#define MAP(name, kind, entries, key_type, value_type) \
    struct {                                           \
        __uint(type, kind);                            \
        __uint(max_entries, entries);                  \
        __type(key, key_type);                         \
        __type(value, value_type);                     \
    } name SEC(".maps")

const volatile struct wbt_config config = {};

static __always_inline bool any_stacked(void) {
    return config.device_count > config.disk_count;
}

struct wbt_loss_counter losses[WBT_LOSS_KINDS];

// Until then, nothing needs to look for asynchronous I/O.
__u32 any_awaited;

// The kernel sometimes passes over a hook. These are the times that a later hook saw it, and made up
// the missing record from what was known.
__u64 repaired_skips;

// User space raises it when it is about to forget old names, or a mount has moved; those still in use are
// then sent again.
__u32 name_epoch = 1;

struct {
    __uint(type, BPF_MAP_TYPE_RINGBUF);
    __uint(max_entries, 8 << 20);
} ring SEC(".maps");

// A hash rather than task storage, because user space must be able to list it.
MAP(threads, BPF_MAP_TYPE_HASH, 16384, __u32, struct wbt_thread);

// How many threads with these low tid bits are asleep or in a hooked call. The scheduler hooks run for
// every task on the machine, and this spares nearly all of them the hash lookup.
#define INTEREST_SLOTS 16384
__u32 interest[INTEREST_SLOTS];

static const struct wbt_thread blank_thread;

static __always_inline __u32* interest_in(__u32 tid) {
    __u64 slot = tid;
    barrier_var(slot);
    return &interest[slot % INTEREST_SLOTS];
}

static __always_inline void count_loss(enum wbt_loss kind) {
    struct wbt_loss_counter* counter = &losses[kind];
    counter->last_at = bpf_ktime_get_ns();
    if (!counter->first_at) counter->first_at = counter->last_at;
    __sync_fetch_and_add(&counter->count, 1);
}

// User space polls, because a wake-up for each record would cost more than the record.
static __always_inline bool emit(void* record, __u64 size) {
    if (!bpf_ringbuf_output(&ring, record, size, BPF_RB_NO_WAKEUP)) return true;
    count_loss(WBT_LOST_RING_FULL);
    return false;
}

// For records. The tables go by the kernel's own number.
static __always_inline __u32 shown_id(struct task_struct* task, bool tracked) {
    if (!reader_namespace) return FIELD(tracked, task, pid);
    return id_in_namespace(tracked ? address_of(task) : (__u64)task);
}

static __always_inline struct wbt_thread* thread_of(struct task_struct* task, bool tracked) {
    const __u32 tid = FIELD(tracked, task, pid);
    struct wbt_thread* thread = bpf_map_lookup_elem(&threads, &tid);
    return thread && thread->born_at == FIELD(tracked, task, start_time) ? thread : 0;
}

static __always_inline struct wbt_thread* add_thread(struct task_struct* task, bool tracked) {
    const __u32 tid = FIELD(tracked, task, pid);
    bpf_map_update_elem(&threads, &tid, &blank_thread, BPF_ANY);
    struct wbt_thread* thread = bpf_map_lookup_elem(&threads, &tid);
    if (thread) {
        thread->born_at = FIELD(tracked, task, start_time);
    } else {
        count_loss(WBT_LOST_TABLE_FULL);
    }
    return thread;
}

static __always_inline struct wbt_thread* find_thread(struct task_struct* task) {
    return thread_of(task, true);
}

static __always_inline struct wbt_thread* find_or_add_thread(struct task_struct* task) {
    return find_thread(task) ?: add_thread(task, true);
}
