// The parts of asynchronous I/O that are not in a disk: in an I/O scheduler before, and in a worker after.
#pragma once

#include "bpf/block.bpf.h"
#include "bpf/writeback.bpf.h"

// What a worker runs for libaio's fsync. It is learnt from the first that is queued.
static __u64 aio_fsync_function;

// Enters a request in the table before its first issue, so that it can be sighted while it is held.
SEC("tp_btf/block_rq_insert")
int on_insert(__u64* args) {
    if (!is_awake()) return 0;
    struct request* request = (void*)args[0];
    struct wbt_issued held = {};
    const int disk = any_awaited ? classify_request(request, &held.operation) : -1;
    if (disk < 0) return 0;
    held.disk = disk;
    struct wbt_issued* entry = issue_of(request);
    if (!entry) {
        bpf_map_update_elem(&issued, &request, &held, BPF_NOEXIST);
    } else if (!entry->at) {
        entry->disk = disk;
    }
    return 0;
}

// btrfs takes over a bio's private data, so its direct I/O is known only by what was mapped just before.
SEC("raw_tp")
int on_mapping(__u64* args) {
    struct task_struct* task = bpf_get_current_task_btf();
    const __u64 inode = read_word(args[0]);  // an iomap_iter starts with it
    const bool traced = shares_traced_disk((__u64)BPF_CORE_READ((struct inode*)inode, i_sb));
    struct wbt_thread* thread = traced ? find_or_add_thread(task) : find_thread(task);
    if (thread) thread->mapped_inode = traced ? inode : 0;
    return 0;
}

// Other work is queued in io_submit too, and by interrupts, but it does not follow a file.
GLOBAL note_aio_fsync(__u64 work) {
    struct located found = {};
    if (!bpf_core_type_exists(struct fsync_iocb)) return 0;
    struct fsync_iocb* request = (void*)work - OFFSET_OF(struct fsync_iocb, work);
    const __u64 file = (__u64)BPF_CORE_READ(request, file);
    if (!is_open_file(file)) return 0;
    struct wbt_origin owner = {
        .reason = WBT_BY_CALL,
        .call = BPF_CORE_READ(request, datasync) ? WBT_CALL_FDATASYNC : WBT_CALL_FSYNC};
    if (shares_traced_disk((__u64)BPF_CORE_READ((struct file*)file, f_inode, i_sb))) {
        owner.awaited = locate(inode_of_file(file), &found);
        current_actor(find_or_add_thread(bpf_get_current_task_btf()), &owner.actor);
        name_only(&owner, inode_of_file(file));
    }
    aio_fsync_function = (__u64)BPF_CORE_READ(request, work.func);
    return bpf_map_update_elem(&work_owners, &work, &owner, BPF_ANY);
}

SEC("raw_tp")
int on_work_queued(__u64* args) {
    if (!is_awake()) return 0;
    struct task_struct* task = bpf_get_current_task_btf();
    __u64 number = syscall_number(registers_of(task, true));
    barrier_var(number);
    if (task->flags & PF_KTHREAD || number >= WBT_MAX_SYSCALL) return 0;
    return config.syscalls[number].call == WBT_CALL_IO_SUBMIT ? note_aio_fsync(args[2]) : 0;
}

// The worker stands in for `owner`, so its sleeps are that process's.
GLOBAL stand_in(const struct wbt_origin* owner, __u64 file) {
    struct located found = {};
    if (!owner || !owner->actor.pid) return 0;
    take_role(owner);
    struct wbt_thread* thread = find_thread(bpf_get_current_task_btf());
    if (!thread || !locate(inode_of_file(file), &found)) return 0;
    thread->touch_signature = thread->role_signature;
    thread->touched = found.place;
    thread->touched.file = owner->file;
    return 0;
}

// A direct write ends in a worker when it must be synced, or its blocks marked as written.
GLOBAL finish_direct_write(__u64 work) {
    if (!bpf_core_type_exists(struct iomap_dio)) return 0;
    struct iomap_dio* direct = (void*)work - OFFSET_OF(struct iomap_dio, aio.work);
    struct kiocb* kiocb = BPF_CORE_READ(direct, iocb);
    if (!is_asynchronous((__u64)kiocb)) return 0;
    const __u64 file = (__u64)BPF_CORE_READ(kiocb, ki_filp);
    struct located found = {};
    if (!locate(inode_of_file(file), &found)) return 0;
    const struct file_state* state = file_state_of((void*)found.inode);
    if (!state) return 0;
    const struct wbt_origin owner = {.actor = state->last_direct_user,
                                     .file = state->name,
                                     .reason = WBT_O_SYNC,
                                     .call = WBT_CALL_WRITE,
                                     .inferred = true,
                                     .awaited = true};
    return stand_in(&owner, file);
}

SEC("raw_tp")
int on_work_start(__u64* args) {
    if (!is_awake()) return 0;
    const __u64 work = args[0];
    if (aio_fsync_function && (__u64)BPF_CORE_READ((struct work_struct*)work, func) == aio_fsync_function &&
        bpf_core_type_exists(struct fsync_iocb)) {
        struct fsync_iocb* request = (void*)work - OFFSET_OF(struct fsync_iocb, work);
        return stand_in(bpf_map_lookup_elem(&work_owners, &work), (__u64)BPF_CORE_READ(request, file));
    }
    return any_awaited ? finish_direct_write(work) : 0;
}
