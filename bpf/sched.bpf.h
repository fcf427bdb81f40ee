// Times each sleep on a traced file system. These hooks run for every task, so they leave early.
#pragma once

#include "bpf/backend_waits.bpf.h"
#include "bpf/origin.bpf.h"
#include "bpf/pace.bpf.h"
#include "bpf/unlinks.bpf.h"

// A shorter sleep is not worth the few microseconds that unwinding its stack takes.
#define LONG_SLEEP_NS 500000
// Between the scheduler's hook and the frame of a wait for a page.
#define WORDS_TO_PAGE_WAIT 96

// An idle kernel thread sleeps uninterruptibly too, but says so.
static __always_inline bool is_uninterruptible(__u32 state) {
    return (state & (TASK_UNINTERRUPTIBLE | TASK_NOLOAD)) == TASK_UNINTERRUPTIBLE;
}

static __always_inline void leave_call(struct wbt_thread* thread, __u32 tid) {
    thread->call.entered_at = 0;
    __sync_fetch_and_add(interest_in(tid), -1);
}

// False for a sleep that is timed only so that its call does not seem to have been running.
static __always_inline bool account_sleep(struct wbt_thread* thread) {
    const struct wbt_sleep* sleep = &thread->sleep;
    if (!sleep->bracketed) return true;
    if (!sleep->place.victim) thread->call.elsewhere += (sleep->woken_at ?: sleep->time) - sleep->slept_at;
    thread->call.has_sleeps |= sleep->place.victim;
    return sleep->place.disks;
}

static __always_inline void close_sleep(struct wbt_sleep* sleep, __u32 tid) {
    sleep->slept_at = 0;
    __sync_fetch_and_add(interest_in(tid), -1);
}

// The thread is running, so its last sleep did end. That was soon after it was woken.
static __always_inline void repair_sleep(struct wbt_thread* thread, __u32 tid) {
    struct wbt_sleep* sleep = &thread->sleep;
    if (!sleep->slept_at) return;
    sleep->time = sleep->woken_at ?: bpf_ktime_get_ns();
    __sync_fetch_and_add(&repaired_skips, 1);
    if (account_sleep(thread)) emit(sleep, sizeof *sleep);
    close_sleep(sleep, tid);
}

// False when the thread is not at work on anything traced.
static __always_inline bool find_place(struct wbt_thread* thread, const struct activity* activity,
                                       struct located* found) {
    if (activity->file) {
        // A hooked call has named its file as it began.
        if (thread->call.entered_at) {
            found->place.file = thread->call.place.file;
        } else {
            name_located(found);
            if (activity->call >= WBT_CALL_SYNC_FILE_RANGE && thread->sleep_signature != activity->signature)
                note_flush_request(thread, activity, found->inode);
        }
    } else if (thread->touch_signature == activity->signature) {
        found->place = thread->touched;
        if (activity->call == WBT_CALL_UNLINK) name_unlinked(&found->place);
    } else if (!thread->call.entered_at &&
               (!has_role(thread, activity) || thread->role.reason != WBT_JOURNAL_COMMIT)) {
        return false;
    }
    found->place.call = activity->call;
    return true;
}

// Whether this sleep is in the same call as the last. Only reads and writes are counted by the kernel,
// so for a loop of other calls the signs are a voluntary switch, a page fault or time in between.
static __always_inline bool continues_call(const struct wbt_thread* thread, const struct activity* activity,
                                           struct task_struct* task, __u64 now, __u32 own_switches) {
    const bool counted = activity->call == WBT_CALL_READ || activity->call == WBT_CALL_WRITE;
    const bool is_bulky = counted || activity->call >= WBT_CALL_SYNC_FILE_RANGE;
    const __u64 longest_gap = is_bulky || activity->traits & WBT_HOOKED ? 50000000 : 1000000;
    // A large transfer or sync can submit I/O, or be preempted, for any time, but not in user space.
    const bool stayed_in_kernel = is_bulky && task->utime == thread->user_time_at_sleep;
    return thread->sleep_signature == activity->signature &&
           task->nvcsw == thread->switches_at_sleep + own_switches &&
           (counted || task->min_flt == thread->faults_at_sleep) &&
           (stayed_in_kernel || now - thread->sleep.time < longest_gap);
}

static __always_inline void open_sleep(struct wbt_thread* thread, struct task_struct* task, bool tracked,
                                       const struct activity* activity, const struct wbt_place* place,
                                       __u64 now, bool preempted) {
    struct wbt_sleep* sleep = &thread->sleep;
    __sync_fetch_and_add(interest_in(FIELD(tracked, task, pid)), 1);
    thread->faults_at_sleep = FIELD(tracked, task, min_flt);
    thread->user_time_at_sleep = FIELD(tracked, task, utime);
    thread->sleep_signature = activity->signature;
    thread->switches_at_sleep = FIELD(tracked, task, nvcsw);
    sleep->type = WBT_SLEEP;
    sleep->io_wait =
        tracked ? BPF_CORE_READ_BITFIELD(task, in_iowait) : BPF_CORE_READ_BITFIELD_PROBED(task, in_iowait);
    sleep->bracketed = thread->call.entered_at != 0;
    sleep->tid = shown_id(task, tracked);
    sleep->woken_at = preempted ? now : 0;
    sleep->waker_tid = 0;
    sleep->place = *place;
    // Other CPUs take this as the sign that the rest is there.
    barrier();
    sleep->slept_at = now;
}

// The inode of the page that the current task is queued for, or 0. Its entry in that queue is on its stack.
static __always_inline __u64 inode_of_awaited_page(__u64 stack) {
    const __u64 task = bpf_get_current_task();
    __u32 word = 0;
    __u64 entry = 0;
    for (; word < WORDS_TO_PAGE_WAIT; word++) {
        if (read_word(stack + 8ULL * word) != task) continue;
        entry = stack + 8ULL * word - OFFSET_OF(struct wait_queue_entry, private);
        // One that is left over from an earlier wait is in no list. A new one comes last, before the head.
        const __u64 link = entry + OFFSET_OF(struct wait_queue_entry, entry), next = read_word(link);
        if (is_in_kernel_image(next) && read_word(next + 8) == link) break;
    }
    struct page_facts page = {};
    if (word < WORDS_TO_PAGE_WAIT)
        inspect_page(in_page_array(read_word(entry - OFFSET_OF(struct wait_page_queue, wait))), &page);
    return page.inode;
}

// A fault can wait for a read that readahead or another task began, and then no other hook shows its file.
GLOBAL touch_by_awaited_page(__u64 stack) {
    struct activity activity = {};
    current_activity(&activity, false);
    if (activity.file || activity.call == WBT_CALL_NONE) return 0;
    const __u64 inode = inode_of_awaited_page(stack);
    return inode ? touch_inode((void*)inode) : 0;
}

GLOBAL begin_sleep(bool uninterruptible, bool preempted) {
    struct task_struct* task = bpf_get_current_task_btf();
    struct wbt_thread* thread = find_thread(task);
    if (thread) repair_sleep(thread, task->pid);
    if (!uninterruptible && (!thread || !thread->call.entered_at)) return 0;
    struct activity activity = {};
    struct located found = {};
    current_activity(&activity, false);
    if (activity.file && !locate(inode_of_file(activity.file), &found)) return 0;
    if (!thread && activity.file) thread = find_or_add_thread(task);
    if (!thread) return 0;
    if (thread->call.entered_at && thread->call_signature != activity.signature) {
        // Its sleeps then make an inferred stall.
        leave_call(thread, task->pid);
        if (thread->call.place.victim) __sync_fetch_and_add(&repaired_skips, 1);
    }
    const bool bracketed = thread->call.entered_at;
    if ((!uninterruptible && !bracketed) || !find_place(thread, &activity, &found)) return 0;

    const __u64 now = bpf_ktime_get_ns();
    thread->sleep.continues = continues_call(thread, &activity, task, now, 1);
    if (has_role(thread, &activity) && thread->role.awaited) {
        thread->sleep.actor = thread->role.actor;
        found.place.call = thread->role.call;
    } else {
        current_actor(thread, &thread->sleep.actor);
    }
    open_sleep(thread, task, true, &activity, &found.place, now, preempted);
    return 0;
}

static __always_inline void end_sleep(struct task_struct* task) {
    struct wbt_thread* thread = find_thread(task);
    if (!thread || !thread->sleep.slept_at) return;
    struct wbt_sleep* sleep = &thread->sleep;
    sleep->time = bpf_ktime_get_ns();
    const bool wanted = account_sleep(thread);
    if (sleep->place.victim) extend_trail(task->pid, sleep->time, sleep->time - sleep->slept_at);
    if (wanted && (sleep->woken_at ?: sleep->time) - sleep->slept_at < LONG_SLEEP_NS) {
        emit(sleep, sizeof *sleep);
    } else if (wanted) {
        struct wbt_long_sleep* record = bpf_ringbuf_reserve(&ring, sizeof *record, 0);
        if (record) {
            record->sleep = *sleep;
            record->waker = thread->waker;
            // The task has not run yet, so this is still the stack that it slept on.
            const long size = bpf_get_task_stack(task, record->frames, sizeof record->frames, 0);
            record->sleep.stack_bytes = size > 0 ? size : 0;
            bpf_ringbuf_submit(record, BPF_RB_NO_WAKEUP);
        } else {
            count_loss(WBT_LOST_RING_FULL);
        }
    }
    close_sleep(sleep, task->pid);
}

// By which user space tells what the hooks cost.
MAP(switch_counts, BPF_MAP_TYPE_PERCPU_ARRAY, 1, __u32, __u64);

SEC("tp_btf/sched_switch")
int on_switch(__u64* args) {
    if (!is_awake()) return 0;
    const __u32 zero = 0;
    __u64* count = config.may_rest ? bpf_map_lookup_elem(&switch_counts, &zero) : 0;
    if (count) ++*count;
    struct task_struct* previous = (void*)args[1];
    struct task_struct* next = (void*)args[2];
    // 5.15 passes no state argument. The task's own differs only if it has been woken already.
    const __u32 state = (bool)args[0] ? 0 : previous->__state;
    const bool uninterruptible = is_uninterruptible(state);
    if (uninterruptible && BPF_CORE_READ_BITFIELD(previous, in_iowait))
        touch_by_awaited_page(address_of(args));
    // Another CPU can be waking it as it leaves. That sleep too is a switch, and would split its call.
    const bool waking = state == TASK_WAKING;
    if (uninterruptible || waking || *interest_in(previous->pid))
        begin_sleep(uninterruptible || waking, state == 0 || waking);
    if (state & TASK_INTERRUPTIBLE) stamp_sleep(previous);
    if (runs_server(previous)) note_backend_switch(state & TASK_INTERRUPTIBLE);
    if (*interest_in(next->pid)) end_sleep(next);
    return 0;
}

// In an interrupt the current task is a bystander; the analysis follows only waits that a task ends.
SEC("tp_btf/sched_waking")
int on_waking(__u64* args) {
    if (!is_awake()) return 0;
    struct task_struct* task = (void*)args[0];
    struct task_struct* waker = bpf_get_current_task_btf();
    if (!runs_server(task) || !wake_backend(address_of(task), is_in_own_call(waker, address_of(args))))
        follow_wakeup(task, waker, args);
    struct wbt_thread* thread = *interest_in(task->pid) ? find_thread(task) : 0;
    if (!thread || !thread->sleep.slept_at || thread->sleep.woken_at) return 0;
    thread->sleep.woken_at = bpf_ktime_get_ns();
    thread->sleep.waker_tid = shown_id(waker, true);
    thread->waker = (struct wbt_actor){};
    if (waker->flags & PF_KTHREAD || thread->sleep.woken_at - thread->sleep.slept_at < LONG_SLEEP_NS)
        return 0;
    name_process(waker, true, &thread->waker);
    const struct wbt_thread* known = find_thread(waker);
    if (!known) return 0;
    thread->waker.cgroup = known->naming.cgroup;
    thread->waker.task = known->naming.task;
    return 0;
}

SEC("tp_btf/sched_process_free")
int on_task_freed(__u64* args) {
    struct task_struct* task = (void*)args[0];
    struct wbt_thread* thread = find_thread(task);
    if (!thread) return 0;
    const __u32 tid = task->pid;
    if (is_awake()) repair_sleep(thread, tid);
    if (thread->call.entered_at) leave_call(thread, tid);
    bpf_map_delete_elem(&threads, &tid);
    return 0;
}
