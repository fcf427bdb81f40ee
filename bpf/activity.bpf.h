// What the current task is doing, and on which file. It reads the saved registers, so it needs no
// hook on system calls.
#pragma once

#include <asm/fcntl.h>
#include <linux/magic.h>

#include "bpf/actors.bpf.h"
#include "bpf/devices.bpf.h"

struct activity {
    __u64 signature;
    __u64 file;  // struct file *, where the call names one
    __u64 work_function;
    __u16 traits;
    __u8 call;
    __u8 padding[5];
};

// io_uring's opcodes are ABI.
static __always_inline __u8 io_uring_call(struct io_kiocb* request) {
    switch (BPF_CORE_READ(request, opcode)) {
        case 1:
        case 4:
        case 22:
            return WBT_CALL_READ;
        case 2:
        case 5:
        case 23:
            return WBT_CALL_WRITE;
        case 3:
            return BPF_CORE_READ((struct io_sync*)request, flags) & 1 ? WBT_CALL_FDATASYNC : WBT_CALL_FSYNC;
        case 8:
            return WBT_CALL_SYNC_FILE_RANGE;
        case 17:
            return WBT_CALL_FALLOCATE;
        case 24:
            return WBT_CALL_FADVISE;
        case 35:
            return WBT_CALL_RENAME;
        case 36:
            return WBT_CALL_UNLINK;
        case 55:
            return WBT_CALL_TRUNCATE;
        default:
            return WBT_CALL_IO_URING;
    }
}

static __always_inline __u64 file_of_descriptor(struct task_struct* task, bool tracked, __u32 fd) {
    struct fdtable* table = tracked ? task->files->fdt : BPF_CORE_READ(task, files, fdt);
    return fd < FIELD(tracked, table, max_fds) ? read_word((__u64)FIELD(tracked, table, fd) + 8ULL * fd) : 0;
}

// `entering` is true at the entry of a call, when even close's descriptor is still valid.
static __always_inline int read_activity(struct task_struct* task, bool tracked, struct activity* activity,
                                         bool entering) {
    const __u32 flags = FIELD(tracked, task, flags);
    *activity = (struct activity){.signature = 1};
    if (flags & PF_WQ_WORKER) {
        struct worker* worker = workqueue_worker_of(task);
        activity->work_function = (__u64)BPF_CORE_READ(worker, current_func);
        activity->signature = mix(activity->work_function, (__u64)BPF_CORE_READ(worker, current_work));
    }
    if (flags & PF_KTHREAD) return 0;
    if (flags & PF_IO_WORKER) {
        struct io_kiocb* request = io_uring_request_of(task);
        activity->call = request ? io_uring_call(request) : WBT_CALL_IO_URING;
        if (request && activity->call != WBT_CALL_RENAME && activity->call != WBT_CALL_UNLINK) {
            activity->file = (__u64)BPF_CORE_READ(request, file);
        }
        activity->traits = WBT_MAY_SYNC;
        activity->signature = mix((__u64)request, activity->file + activity->call);
        return 0;
    }

    struct saved_call saved;
    read_saved_call(task, tracked, &saved);
    // The counters tell one round of a loop from the next, whose registers are the same.
    if (saved.number < 0) {
        activity->call = WBT_CALL_PAGE_FAULT;
        activity->signature = mix(saved.place, FIELD(tracked, task, min_flt) + FIELD(tracked, task, maj_flt));
        return 0;
    }
    activity->signature = mix(mix(saved.place + saved.number, saved.args[0] + (saved.args[1] << 8)),
                              saved.args[2] + (saved.args[3] << 8) + (transfers_of(task, tracked) << 32));
    activity->call = WBT_CALL_OTHER;
    __u64 number = saved.number;
    barrier_var(number);
    if (number >= WBT_MAX_SYSCALL) return 0;
    activity->call = config.syscalls[number].call;
    activity->traits = config.syscalls[number].traits;
    if (activity->call == WBT_CALL_IOCTL && (__u32)saved.args[1] == FIFREEZE)
        activity->call = WBT_CALL_FREEZE;
    if (activity->traits & WBT_FD_CLOSED && !entering) return 0;
    if (activity->traits & WBT_FD_FIRST) activity->file = file_of_descriptor(task, tracked, saved.args[0]);
    if (activity->traits & WBT_FD_THIRD) activity->file = file_of_descriptor(task, tracked, saved.args[2]);
    return 0;
}

GLOBAL current_activity(struct activity* activity, bool entering) {
    return activity ? read_activity(bpf_get_current_task_btf(), true, activity, entering) : 0;
}

GLOBAL activity_of_sleeper(__u64 task, struct activity* activity) {
    return activity ? read_activity((void*)task, false, activity, false) : 0;
}

struct located {
    __u64 inode;
    struct wbt_place place;
};

// Fills in all but the file's name. False unless the inode is on a victim's file system.
GLOBAL locate(__u64 address, struct located* found) {
    struct inode* inode = (void*)address;
    if (!found || !inode) return false;
    int file_system = file_system_of((__u64)BPF_CORE_READ(inode, i_sb));
    const bool on_overlay = file_system < 0 && BPF_CORE_READ(inode, i_sb, s_magic) == OVERLAYFS_SUPER_MAGIC;
    if (on_overlay) {
        inode = overlay_upper_inode(inode);
        if (inode) file_system = file_system_of((__u64)BPF_CORE_READ(inode, i_sb));
    }
    if (!is_victim(file_system)) return false;
    // A FIFO or a device node only has its name there.
    const __u32 kind = BPF_CORE_READ(inode, i_mode) & S_IFMT;
    if (kind != S_IFREG && kind != S_IFDIR) return false;
    *found = (struct located){(__u64)inode,
                              {.disks = disks_of_file_system(file_system),
                               .victim = true,
                               .on_overlay = on_overlay,
                               .is_directory = kind == S_IFDIR}};
    return true;
}

GLOBAL name_located(struct located* found) {
    if (!found) return 0;
    struct file_state* file = file_state_of((void*)found->inode);
    if (file) found->place.file = name_file(file, (void*)found->inode);
    return 0;
}

static __always_inline __u64 inode_of_file(__u64 file) {
    return file ? (__u64)BPF_CORE_READ((struct file*)file, f_inode) : 0;
}

static __always_inline void remember_touch(struct wbt_thread* thread, const struct activity* activity,
                                           const struct wbt_place* place) {
    // Of several files, the first is most often the one that the call is about.
    const bool same_call = thread->touch_signature == activity->signature;
    if (same_call && thread->touched.victim && (thread->touched.file || !place->victim)) return;
    thread->touch_signature = activity->signature;
    thread->touched = *place;
}

// Notes that the current task is at work on a victim's file system. `inode` may be 0.
GLOBAL touch(int file_system, __u64 inode) {
    struct activity activity = {};
    if (!is_victim(file_system)) return 0;
    current_activity(&activity, false);
    struct wbt_thread* thread = activity.file ? 0 : find_or_add_thread(bpf_get_current_task_btf());
    if (!thread) return 0;
    thread->quiet_ticks = 0;
    struct located found = {.place = {.disks = disks_of_file_system(file_system), .victim = true}};
    if (locate(inode, &found)) name_located(&found);
    remember_touch(thread, &activity, &found.place);
    return 0;
}

static __always_inline int touch_inode(struct inode* inode) {
    return touch(file_system_of((__u64)BPF_CORE_READ(inode, i_sb)), (__u64)inode);
}
