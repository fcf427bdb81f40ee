// Marks the work of which no sleep is seen. A mark is sent as a sleep of no length.
#pragma once

#include "bpf/sched.bpf.h"

// For the current task. A sleep that was open as a rest began has ended unseen.
static __always_inline bool can_mark(struct wbt_thread* thread, struct task_struct* task) {
    if (thread->sleep.slept_at && !is_awake()) close_sleep(&thread->sleep, task->pid);
    return !thread->sleep.slept_at;
}

static __always_inline void send_mark(struct wbt_thread* thread, struct task_struct* task,
                                      const struct activity* activity, __u64 now) {
    struct wbt_sleep* mark = &thread->sleep;
    open_sleep(thread, task, true, activity, &mark->place, now - 1000, false);
    mark->time = now;
    emit(mark, sizeof *mark);
    close_sleep(mark, task->pid);
}

// A freeze can be over before its victims have ended a rest. It syncs the file system on its way.
SEC("raw_tp")
int on_file_system_sync(__u64* args) {
    struct task_struct* task = bpf_get_current_task_btf();
    struct activity activity = {};
    struct located found = {};
    if (is_awake()) return 0;
    current_activity(&activity, false);
    if (activity.call != WBT_CALL_FREEZE || !locate(inode_of_file(activity.file), &found)) return 0;
    struct wbt_thread* thread = find_or_add_thread(task);
    if (!thread || !can_mark(thread, task)) return 0;
    name_located(&found);
    found.place.call = activity.call;
    thread->sleep.place = found.place;
    thread->sleep.continues = false;
    current_actor(thread, &thread->sleep.actor);
    send_mark(thread, task, &activity, bpf_ktime_get_ns());
    return 0;
}

// An unlink frees a large file's cached pages in one go. Each unlink in a loop passes a hook, so two ticks
// of the clock with none between are in one call. The analysis joins their marks.
GLOBAL sample_unlink(void) {
    struct task_struct* task = bpf_get_current_task_btf();
    struct wbt_thread* thread = find_thread(task);
    const __u32 tick = bpf_jiffies64();
    if (!thread || thread->last_tick == tick || !can_mark(thread, task)) return 0;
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
    send_mark(thread, task, &activity, now);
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
