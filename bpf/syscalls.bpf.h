// Times the sync calls, and the few others that can be slow without sleeping.
#pragma once

#include "bpf/sched.bpf.h"
#include "bpf/writeback.bpf.h"

// A faster call is reported only if it is a sync call or slept.
#define SLOW_CALL_NS 1000000

struct {
    __uint(type, BPF_MAP_TYPE_STACK_TRACE);
    __uint(max_entries, 4096);
    __uint(key_size, sizeof(__u32));
    __uint(value_size, WBT_USER_FRAMES * sizeof(__u64));
} user_stacks SEC(".maps");

static __always_inline bool is_hooked(__u64 number) {
    barrier_var(number);
    return number < WBT_MAX_SYSCALL && config.syscalls[number].traits & WBT_HOOKED;
}

static __always_inline void note_file_before_sync(struct wbt_return* call, struct inode* inode) {
    struct file_state* file = file_state_of(inode);
    if (!file) return;
    call->had_dirty_pages = file->dirty_pages > 0;
    if (call->place.call == WBT_CALL_SYNC_FILE_RANGE) return;
    call->had_dirty_pages |= file->written_directly;
    file->written_directly = false;
    const __s64 size = BPF_CORE_READ(inode, i_size);
    call->file_grew = file->synced_size && size > file->synced_size;
    file->synced_size = size;
}

// True when the call is timed.
GLOBAL enter_call(void) {
    struct task_struct* task = bpf_get_current_task_btf();
    struct activity activity = {};
    struct located found = {};
    current_activity(&activity, true);
    if (!(activity.traits & WBT_HOOKED) || activity.call == WBT_CALL_IOCTL) return 0;
    const __u64 inode = inode_of_file(activity.file);
    const bool on_victim = locate(inode, &found);
    const bool is_sync = activity.call >= WBT_CALL_SYNC_FILE_RANGE;
    if (activity.traits & WBT_FD_FIRST && !on_victim) {
        // A neighbour's flush can still be a culprit.
        if (!is_sync || !inode || !shares_traced_disk((__u64)BPF_CORE_READ((struct inode*)inode, i_sb)))
            return 0;
        found.inode = inode;
    }
    struct wbt_thread* thread = find_or_add_thread(task);
    if (!thread) return 0;

    struct wbt_return* call = &thread->call;
    if (!call->entered_at) {
        __sync_fetch_and_add(interest_in(task->pid), 1);
    } else if (call->place.victim) {
        __sync_fetch_and_add(&repaired_skips, 1);
    }
    if (on_victim) name_located(&found);
    *call = (struct wbt_return){.type = WBT_RETURN,
                                .tid = shown_id(task, true),
                                .entered_at = bpf_ktime_get_ns(),
                                .place = found.place};
    call->place.call = activity.call;
    thread->call_signature = activity.signature;
    thread->touch_signature = on_victim ? activity.signature : 0;
    thread->touched = found.place;
    thread->user_stack = 0;

    if (activity.call == WBT_CALL_SYNC) note_sync_caller(thread, &activity);
    if (!is_sync || !found.inode || activity.call == WBT_CALL_SYNCFS) return true;
    note_flush_request(thread, &activity, found.inode);
    note_file_before_sync(call, (void*)found.inode);
    if (activity.call == WBT_CALL_SYNC_FILE_RANGE) {
        struct saved_call saved;
        read_saved_call(task, true, &saved);
        call->offset = saved.args[1];
        call->length = saved.args[2];
        call->flags = saved.args[3];
    }
    return true;
}

SEC("tp_btf/sys_enter")
int on_call_entry(__u64* args) {
    if (!is_hooked(args[1]) || !enter_call() || !config.user_stacks) return 0;
    struct wbt_thread* thread = find_thread(bpf_get_current_task_btf());
    const long id = thread ? bpf_get_stackid(args, &user_stacks, BPF_F_USER_STACK) : -1;
    if (thread && id >= 0) thread->user_stack = id + 1;
    return 0;
}

SEC("tp_btf/sys_exit")
int on_call_exit(__u64* args) {
    if (!is_hooked(syscall_number((void*)args[0]))) return 0;
    struct task_struct* task = bpf_get_current_task_btf();
    struct wbt_thread* thread = *interest_in(task->pid) ? find_thread(task) : 0;
    if (!thread || !thread->call.entered_at) return 0;
    struct wbt_return* call = &thread->call;
    repair_sleep(thread, task->pid);
    call->time = bpf_ktime_get_ns();
    call->result = (__s64)args[1] < 0 ? args[1] : 0;
    const __u8 name = call->place.call;
    if (!call->place.victim && thread->touch_signature == thread->call_signature && thread->touched.victim) {
        call->place = thread->touched;
        call->place.call = name;
    }

    const bool notable = name >= WBT_CALL_SYNC_FILE_RANGE || name == WBT_CALL_FREEZE ||
                         call->time - call->entered_at > SLOW_CALL_NS;
    if (call->has_sleeps || (call->place.victim && notable)) {
        if (name == WBT_CALL_UNLINK) name_unlinked(&call->place);
        current_actor(thread, &call->actor);
        emit(call, sizeof *call);
    }
    leave_call(thread, task->pid);
    return 0;
}
