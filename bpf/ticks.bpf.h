// Samples, at the clock's ticks, the work that goes on without a sleep.
#pragma once

#include "bpf/sched.bpf.h"

// An unlink frees a large file's cached pages in one go. Each unlink in a loop passes a hook, so two ticks
// with none between are in one call. They are sent as sleeps of no length, which the analysis joins.
GLOBAL sample_unlink(void) {
    struct task_struct* task = bpf_get_current_task_btf();
    struct wbt_thread* thread = find_thread(task);
    const __u32 tick = bpf_jiffies64();
    if (!thread || thread->last_tick == tick || thread->sleep.slept_at) return 0;
    thread->last_tick = tick;
    struct activity activity = {};
    current_activity(&activity, false);
    if (thread->touch_signature != activity.signature || !thread->touched.victim || !thread->quiet_ticks++)
        return 0;

    struct wbt_sleep* mark = &thread->sleep;
    const __u64 now = bpf_ktime_get_ns();
    mark->continues = thread->quiet_ticks > 2 || continues_call(thread, &activity, task, now, 0);
    if (thread->quiet_ticks == 2) {
        mark->place = thread->touched;
        mark->place.call = activity.call;
        name_unlinked(&mark->place);
        current_actor(thread, &mark->actor);
    }
    open_sleep(thread, task, true, &activity, &mark->place, now - 1000, false);
    mark->time = now;
    emit(mark, sizeof *mark);
    close_sleep(mark, task->pid);
    return 0;
}

SEC("raw_tp")
int on_timer(__u64* args) {
    struct task_struct* task = bpf_get_current_task_btf();
    __u64 number = syscall_number(registers_of(task, true));
    barrier_var(number);
    // A process can fill the log for seconds without leaving its CPU.
    if ((__s64)number < 0) return runs_server(task) ? count_log_bytes(backend_of(task, true)) : 0;
    const bool unlinks = number < WBT_MAX_SYSCALL && config.syscalls[number].call == WBT_CALL_UNLINK;
    return unlinks && !config.hooks_calls && !(task->flags & (PF_KTHREAD | PF_IO_WORKER)) ? sample_unlink()
                                                                                          : 0;
}
