// Follows a stall outward: a thread that has lately waited passes that on to those whom it wakes from a lock
// or a pipe. These hooks run for every task, so most leave after one look at a table without locks.
#pragma once

#include "bpf/activity.bpf.h"

#define SHORTEST_FOLLOWED_NS 5000000
#define LONGEST_TRAIL_NS 500000000
#define LONGEST_BEAT_NS 1000000000
#define STEADY_BEATS 4

// Threads with the same low tid bits take it from each other, which ends a chain and starts none.
struct trail {
    __u64 slept_at;
    __u64 fresh_until;  // its wake-ups are reported until then
    __u64 beat_at;      // its last sleep for a timer or a socket
    __u32 beats;        // of those in a row
    __u32 tid;
    __u32 stamped_in;  // a tick
    __u8 padding[4];
    struct wbt_naming naming;
} __attribute__((aligned(64)));

static struct trail trails[INTEREST_SLOTS];

static __always_inline struct trail* trail_at(__u32 tid) {
    __u64 slot = tid;
    barrier_var(slot);
    return &trails[slot % INTEREST_SLOTS];
}

static __always_inline struct trail* own_trail(__u32 tid) {
    struct trail* trail = trail_at(tid);
    if (trail->tid != tid) *trail = (struct trail){.tid = tid};
    return trail;
}

// The clock is dear beside the rest of a switch, so a thread that sleeps again within a tick keeps its stamp.
static __always_inline void stamp_sleep(struct task_struct* task) {
    struct trail* trail = own_trail(task->pid);
    const __u32 tick = bpf_jiffies64();
    if (trail->stamped_in != tick) trail->slept_at = bpf_ktime_get_ns();
    trail->stamped_in = tick;
    __u64 number = syscall_number(registers_of(task, true));
    barrier_var(number);
    if (number >= WBT_MAX_SYSCALL || config.syscalls[number].traits & (WBT_LOCKS | WBT_FD_FIRST) ||
        trail->beat_at == trail->slept_at)
        return;
    trail->beats = trail->slept_at - trail->beat_at < LONGEST_BEAT_NS ? trail->beats + 1 : 1;
    trail->beat_at = trail->slept_at;
}

// A lock is released soon after the wait that prolonged it, by the measure of that wait.
static __always_inline void extend_trail(__u32 tid, __u64 now, __u64 waited) {
    struct trail* trail = own_trail(tid);
    const __u64 until = (trail->fresh_until > now ? trail->fresh_until : now) + waited / 2;
    trail->fresh_until = until < now + LONGEST_TRAIL_NS ? until : now + LONGEST_TRAIL_NS;
}

static __always_inline bool is_on_pipe(const struct activity* activity) {
    struct inode* inode = (void*)inode_of_file(activity->file);
    return inode && (BPF_CORE_READ(inode, i_mode) & S_IFMT) == S_IFIFO;
}

enum { FOR_NOBODY, FOR_DATA, FOR_LOCK };

// Not one that reads a socket, which is a client, nor one that waits for a timer or a child.
GLOBAL waits_for_waker(__u64 sleeper) {
    struct activity activity = {};
    activity_of_sleeper(sleeper, &activity);
    if (activity.traits & WBT_LOCKS) return FOR_LOCK;
    if (is_on_pipe(&activity)) return FOR_DATA;
    if (!(activity.traits & WBT_POLLS)) return FOR_NOBODY;
    current_activity(&activity, false);
    return activity.traits & WBT_SIGNALS || is_on_pipe(&activity) ? FOR_DATA : FOR_NOBODY;
}

// The record comes with what is known of the sleep.
GLOBAL report_wakeup(__u64 sleeper, struct wbt_naming* naming, struct wbt_wakeup* record) {
    struct task_struct* waker = bpf_get_current_task_btf();
    if (!record) return 0;
    record->type = WBT_WAKEUP;
    record->time = bpf_ktime_get_ns();
    record->tid = shown_id((void*)sleeper, false);
    record->waker_tid = shown_id(waker, true);
    name_sleeper(sleeper, naming, &record->sleeper);
    name_current(&own_trail(waker->pid)->naming, &record->waker);
    extend_trail(BPF_CORE_READ((struct task_struct*)sleeper, pid), record->time,
                 record->time - record->slept_at);
    return emit(record, sizeof *record);
}

GLOBAL report_if_followed(__u64 sleeper) {
    const int awaited = waits_for_waker(sleeper);
    if (awaited == FOR_NOBODY) return 0;
    struct trail* trail = trail_at(BPF_CORE_READ((struct task_struct*)sleeper, pid));
    struct wbt_wakeup record = {.for_lock = awaited == FOR_LOCK, .slept_at = trail->slept_at};
    record.has_rhythm = trail->beats >= STEADY_BEATS && trail->slept_at - trail->beat_at < LONGEST_BEAT_NS;
    return report_wakeup(sleeper, &trail->naming, &record);
}

// `stack` is an address in the hook's own frame.
static __always_inline void follow_wakeup(struct task_struct* sleeper, struct task_struct* waker,
                                          void* stack) {
    struct trail* from = trail_at(waker->pid);
    if (!from->fresh_until || from->tid != waker->pid) return;
    const __u64 now = bpf_ktime_get_ns();
    if (now > from->fresh_until) {
        from->fresh_until = 0;
        return;
    }
    if (!(sleeper->__state & TASK_INTERRUPTIBLE) || sleeper->flags & (PF_KTHREAD | PF_IO_WORKER)) return;
    struct trail* to = own_trail(sleeper->pid);
    // It may not have left its CPU yet, and then the stamp is that of an earlier sleep.
    if (now - to->slept_at < SHORTEST_FOLLOWED_NS || is_on_cpu(sleeper)) return;
    if (waker->flags & PF_EXITING || !is_in_own_call(waker, address_of(stack))) return;
    report_if_followed(address_of(sleeper));
}
