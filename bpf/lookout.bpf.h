// What user space runs so that the scheduler's hooks can rest. Nothing here is attached.
#pragma once

#include "bpf/sweep.bpf.h"

// Searching a stack is dear, so a call without a descriptor must have slept this long.
#define SHORTEST_SEARCHED_NS 10000000

// When the oldest call that sleeps on a victim's file system began, as far as is known. User space sets it to
// the present before a round.
__u64 oldest_sleep;

GLOBAL look_at_task(__u64 address) {
    struct task_struct* task = (void*)address;
    if (!is_uninterruptible(BPF_CORE_READ(task, __state)) || BPF_CORE_READ(task, flags) & PF_KTHREAD)
        return 0;
    const __u64 switches = BPF_CORE_READ(task, nvcsw);
    // On its way to sleep, its count and its times are still those of the sleep before.
    if (is_still_running(task)) return 0;
    struct sighted_sleep* sleep = sight_sleep(task, switches);
    if (!sleep->is_placed) {
        struct activity activity = {};
        struct located found = {};
        activity_of_sleeper(address, &activity);
        // A long call can be made of short sleeps. Only the kernel's count of transfers tells it from a loop.
        const bool is_counted = (activity.call == WBT_CALL_READ || activity.call == WBT_CALL_WRITE) &&
                                !(BPF_CORE_READ(task, flags) & PF_IO_WORKER);
        const __u64 call = is_counted ? activity.signature : 0;
        if (!call || call != sleep->call) sleep->call_since = sleep->since;
        sleep->call = call;
        if (!activity.file && bpf_ktime_get_ns() - sleep->since < SHORTEST_SEARCHED_NS) return 0;
        sleep->on_victim = locate_sleeper(task, &activity, &found);
        sleep->is_placed = true;
    }
    if (sleep->on_victim && sleep->call_since < oldest_sleep) oldest_sleep = sleep->call_since;
    return 0;
}

TASK_WALK(look_at_tasks, look_at_task)

static long forget_sleep(void* map, const __u32* tid, struct wbt_thread* thread, void* unused) {
    if (thread->sleep.slept_at) close_sleep(&thread->sleep, *tid);
    thread->sleep_signature = 0;
    return 0;
}

static long forget_touch(void* map, const __u32* tid, struct wbt_thread* thread, void* unused) {
    if (thread->touched.victim) thread->touch_signature = 0;
    return 0;
}

static long forget_request(void* map, const __u64* request, struct wbt_issued* entry, void* unused) {
    entry->at = 0;
    return 0;
}

static long forget_backend(void* map, const __u32* pid, struct wbt_backend* backend, void* unused) {
    bpf_map_delete_elem(&backends, pid);
    return 0;
}

// The verifier wants one map for each call of the helper, and the compiler would merge calls that end a
// function.
static __noinline int forget_touches(void) {
    return bpf_for_each_map_elem(&threads, forget_touch, 0, 0);
}

// What the hooks left open as they came to rest has ended unseen. The argument is true before they wake.
SEC("raw_tp")
int forget_waits(__u64* args) {
    if (!args[0]) {
        rest_began = bpf_ktime_get_ns();
        return forget_touches();
    }
    bpf_for_each_map_elem(&threads, forget_sleep, 0, 0);
    bpf_for_each_map_elem(&issued, forget_request, 0, 0);
    return config.server.postmaster ? bpf_for_each_map_elem(&backends, forget_backend, 0, 0) : 0;
}
