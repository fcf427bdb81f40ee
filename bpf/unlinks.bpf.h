// The hooks in an unlink show its directory, or only its file system. The call's argument has the file.
#pragma once

#include "bpf/activity.bpf.h"

// A name key for the directory in which the path starts.
static __always_inline __u64 name_start(struct task_struct* task, int descriptor, bool absolute) {
    struct inode* inode = absolute ? BPF_CORE_READ(task, fs, root.dentry, d_inode)
                          : descriptor == AT_FDCWD
                              ? BPF_CORE_READ(task, fs, pwd.dentry, d_inode)
                              : (void*)inode_of_file(file_of_descriptor(task, true, descriptor));
    struct located start = {(__u64)inode};
    if (inode) name_located(&start);
    return start.place.file;
}

GLOBAL name_unlinked(struct wbt_place* place) {
    struct task_struct* task = bpf_get_current_task_btf();
    if (!place || !place->victim || (place->file && !place->is_directory)) return 0;
    struct saved_call saved;
    read_saved_call(task, true, &saved);
    __u64 number = saved.number;
    barrier_var(number);
    if (task->flags & PF_IO_WORKER || number >= WBT_MAX_SYSCALL) return 0;
    const bool at = config.syscalls[number].traits & WBT_PATH_SECOND;
    const void* path = (void*)(at ? saved.args[1] : saved.args[0]);
    char first = 0;
    if (bpf_probe_read_user(&first, 1, path)) return 0;
    const __u64 base = place->file ?: name_start(task, at ? (int)saved.args[0] : AT_FDCWD, first == '/');
    struct wbt_typed_name* record = base ? bpf_ringbuf_reserve(&ring, sizeof *record, 0) : 0;
    if (!record) return 0;
    const long size = bpf_probe_read_user_str(record->path, sizeof record->path, path);
    if (size <= 1 || size == sizeof record->path) {
        bpf_ringbuf_discard(record, BPF_RB_NO_WAKEUP);
        return 0;
    }
    record->type = WBT_TYPED_NAME;
    record->in_base = place->file != 0;
    record->base = base;
    place->file = record->key = mix(bpf_ktime_get_ns(), task->pid);
    place->is_directory = false;
    bpf_ringbuf_submit(record, BPF_RB_NO_WAKEUP);
    return 0;
}
