// What user space asks about waits that are still going on. Nothing here is attached.
#pragma once

#include "bpf/block.bpf.h"
#include "bpf/sched.bpf.h"

// Set before each reading. What began later is of no interest yet.
__u64 sight_until;

// The stack of each sleep in progress, once. It passes only the tasks of the reader's pid namespace.
SEC("iter/task")
int unwind_sleepers(__u64* args) {
    struct task_struct* task = (void*)args[1];
    struct wbt_thread* thread = task && *interest_in(task->pid) ? find_thread(task) : 0;
    if (!thread) return 0;
    struct wbt_sleeper sleeper = {.slept_at = thread->sleep.slept_at, .tid = thread->sleep.tid};
    if (!sleeper.slept_at || sleeper.slept_at > sight_until || sleeper.slept_at == thread->unwound_sleep)
        return 0;
    const long size = bpf_get_task_stack(task, sleeper.frames, sizeof sleeper.frames, 0);
    // A task that has run meanwhile left some other stack.
    if (size <= 0 || thread->sleep.slept_at != sleeper.slept_at) return 0;
    sleeper.stack_bytes = size;
    // When the reader's buffer is full, this task comes again.
    if (!bpf_seq_write(((struct bpf_iter_meta*)args[0])->seq, &sleeper, sizeof sleeper))
        thread->unwound_sleep = sleeper.slept_at;
    return 0;
}

// By the waiter's tid. User space empties it.
MAP(oldest_awaited, BPF_MAP_TYPE_HASH, 8192, __u32, struct wbt_awaited);

// The table only tells which requests exist. What each holds now is read from the kernel, so that one
// which was merged or failed unseen cannot seem to be stuck.
static long keep_if_oldest(void* map, const __u64* request, const struct wbt_issued* entry, void* unused) {
    const __u64 bio = read_word(*request + OFFSET_OF(struct request, bio));
    const struct bio_state* state = bio ? bpf_map_lookup_elem(&bios, &bio) : 0;
    if (!state) return 0;
    struct wbt_awaited awaited = {*entry, state->tag.queued_at, state->tag.origin};
    if (!awaited.origin.awaited || !awaited.queued_at || awaited.queued_at > sight_until) return 0;
    // The entry may be that of the request's previous use.
    awaited.request.operation = awaited.origin.reason == WBT_READ ? WBT_OP_READ : WBT_OP_WRITE;
    const __u32 tid = awaited.origin.waiter;
    const struct wbt_awaited* known = bpf_map_lookup_elem(&oldest_awaited, &tid);
    if (!known || awaited.queued_at < known->queued_at)
        bpf_map_update_elem(&oldest_awaited, &tid, &awaited, BPF_ANY);
    return 0;
}

SEC("raw_tp")
int list_awaited(__u64* args) {
    return bpf_for_each_map_elem(&issued, keep_if_oldest, 0, 0);
}
