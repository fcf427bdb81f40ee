// Hooks of ext4, XFS and btrfs. Each is optional, and none reads a type that could be in a module.
#pragma once

#include "bpf/writeback.bpf.h"

// Never attached: user space runs it once with a descriptor on each victim's file system, so that the
// addresses which the hooks below go by are known from the start. It returns the caller's pid.
SEC("raw_tp")
int learn_addresses(__u64* args) {
    struct located found = {};
    struct task_struct* task = bpf_get_current_task_btf();
    locate(inode_of_file(file_of_descriptor(task, true, args[0])), &found);
    return current_pid();
}

SEC("raw_tp")
int on_commit_start(__u64* args) {
    const struct wbt_origin role = {.reason = WBT_JOURNAL_COMMIT};
    return take_role(&role);
}

// Fires once the commit is on disk, just before its waiters are woken.
SEC("raw_tp")
int on_commit_done(__u64* args) {
    if (!is_awake()) return 0;
    struct task_struct* task = bpf_get_current_task_btf();
    const struct wbt_thread* thread = find_thread(task);
    if (!thread || !thread->role_since || !thread->touched.disks) return 0;
    struct wbt_commit commit = {
        WBT_COMMIT, {}, bpf_ktime_get_ns(), thread->role_since, thread->touched.disks, shown_id(task, true)};
    emit(&commit, sizeof commit);
    return 0;
}

// These tell that a call without a descriptor (rename, unlink, a page fault) is on a traced file
// system. They differ in what the tracepoint's first argument is.
SEC("raw_tp")
int on_superblock_work(__u64* args) {
    if (!is_awake()) return 0;
    return touch(file_system_of(args[0]), 0);
}

SEC("raw_tp")
int on_inode_work(__u64* args) {
    if (!is_awake()) return 0;
    return touch_inode((void*)args[0]);
}

// Even at rest: what follows may take seconds, and never sleep.
SEC("raw_tp")
int on_eviction(__u64* args) {
    return touch_inode((void*)args[0]);
}

SEC("raw_tp")
int on_file_work(__u64* args) {
    if (!is_awake()) return 0;
    return touch_inode((void*)inode_of_file(args[0]));
}

// xfs_mount or btrfs_fs_info.
SEC("raw_tp")
int on_mount_work(__u64* args) {
    if (!is_awake()) return 0;
    return touch(victim_at(args[0]), 0);
}

// xfs_inode and xlog both start with their xfs_mount.
SEC("raw_tp")
int on_xfs_work(__u64* args) {
    if (!is_awake()) return 0;
    return touch(victim_at(read_word(args[0])), 0);
}

// Catches a directory's lock and a frozen file system, which are taken before any hook above fires.
SEC("raw_tp")
int on_contention(__u64* args) {
    if (!is_awake()) return 0;
    const __u32 flags = args[1];
    if (flags & LCB_F_SPIN || !(flags & LCB_F_READ_OR_WRITE)) return 0;
    if (flags & LCB_F_PERCPU) return touch(victim_at(args[0]), 0);
    struct inode* inode = (void*)(args[0] - OFFSET_OF(struct inode, i_rwsem));
    return touch(victim_at((__u64)BPF_CORE_READ(inode, i_sb)), (__u64)inode);
}

// btrfs compresses and checksums in workers, which then submit the bios.
SEC("raw_tp")
int on_btrfs_work_queued(__u64* args) {
    struct wbt_thread* thread = find_thread(bpf_get_current_task_btf());
    const __u64 work = args[0];
    struct activity activity = {};
    struct wbt_origin owner = {};
    current_activity(&activity, false);
    if (!thread && activity.call != WBT_CALL_NONE) thread = find_or_add_thread(bpf_get_current_task_btf());
    if (thread) flush_origin(thread, &activity, &owner);
    if (thread && owner.reason && !owner.file) {
        if (has_role(thread, &activity)) {
            add_file(&owner, thread->role_inode, 0);
        } else {
            name_only(&owner, inode_of_file(activity.file));
        }
    }
    bpf_map_update_elem(&work_owners, &work, &owner, BPF_ANY);
    return 0;
}

SEC("raw_tp")
int on_btrfs_work_start(__u64* args) {
    const __u64 work = args[0];
    const struct wbt_origin* owner = bpf_map_lookup_elem(&work_owners, &work);
    const struct wbt_origin none = {};
    return owner ? take_role(owner) : take_role(&none);
}
