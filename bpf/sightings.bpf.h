// What user space asks about waits that are still going on. These are iterators, and write to their reader.
#pragma once

#include "bpf/sched.bpf.h"

// Set before each reading. What began later is of no interest yet.
__u64 sight_until;

static __always_inline int answer(void* meta, void* record, __u32 size) {
    return bpf_seq_write(((struct bpf_iter_meta*)meta)->seq, record, size);
}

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
    if (!answer((void*)args[0], &sleeper, sizeof sleeper)) thread->unwound_sleep = sleeper.slept_at;
    return 0;
}
