// Why the current task is submitting I/O. Neither the bio's flags nor the thread's name can tell.
#pragma once

#include "bpf/activity.bpf.h"

static __always_inline bool has_role(const struct wbt_thread* thread, const struct activity* activity) {
    return thread->role.reason && thread->role_signature == activity->signature;
}

static __always_inline bool names_dirtier(__u8 reason) {
    return reason >= WBT_ORDERED_DATA;
}

static __always_inline __u8 reason_of_call(const struct activity* activity) {
    if (activity->call == WBT_CALL_IO_SUBMIT) return WBT_O_SYNC;
    if (activity->call != WBT_CALL_WRITE) return WBT_BY_CALL;
    struct file* file = (void*)activity->file;
    const __u32 flags = BPF_CORE_READ(file, f_flags);
    if (flags & O_DSYNC) return WBT_O_SYNC;
    // A file system may send a direct write through the page cache.
    if (flags & O_DIRECT) return WBT_DIRECT_WRITE;
    return activity->traits & WBT_MAY_SYNC ? WBT_O_SYNC : WBT_BY_CALL;
}

// The origin of page cache that the current task writes out. Unknown for a worker without a role.
GLOBAL flush_origin(struct wbt_thread* thread, const struct activity* activity, struct wbt_origin* origin) {
    if (!thread || !activity || !origin) return 0;
    *origin = (struct wbt_origin){};
    if (has_role(thread, activity)) {
        *origin = thread->role;
        origin->awaited = false;  // a stand-in's own sleeps show the wait
    } else if (bpf_get_current_task_btf()->flags & PF_MEMALLOC && activity->call != WBT_CALL_NONE) {
        origin->reason = WBT_VMSCAN;
    } else if (activity->call != WBT_CALL_NONE) {
        origin->reason = reason_of_call(activity);
        origin->call = activity->call;
        if (thread->call.entered_at) origin->user_stack = thread->user_stack;
        current_actor(thread, &origin->actor);
    }
    return 0;
}

// On btrfs, whoever stores to an extent that is being flushed first sends the rest of that flush.
GLOBAL writers_join_flushes(__u64 address) {
    struct inode* inode = (void*)address;
    return BPF_CORE_READ(inode, i_sb, s_magic) == BTRFS_SUPER_MAGIC &&
           !(BPF_CORE_READ(inode, i_sb, s_flags) & SB_SYNCHRONOUS) &&
           !(BPF_CORE_READ(inode, i_flags) & S_SYNC);
}

// Completes an origin with the file whose pages are written, and counts `bytes` of them as clean.
GLOBAL add_file(struct wbt_origin* origin, __u64 address, __u32 bytes) {
    struct inode* inode = (void*)address;
    struct file_state* file = inode ? file_state_of(inode) : 0;
    if (!origin || !file) return 0;
    const bool by_store = origin->reason == WBT_BY_CALL &&
                          (origin->call == WBT_CALL_WRITE || origin->call == WBT_CALL_PAGE_FAULT);
    if (origin->reason == WBT_UNKNOWN || (by_store && writers_join_flushes(address))) {
        *origin = file->last_flush;
        origin->inferred = true;
    }
    origin->file = name_file(file, inode);
    if (names_dirtier(origin->reason)) {
        origin->actor = file->dirtier;
        origin->inferred |= file->rival_pages > file->dirty_pages / 8;
    }
    file->last_flush = *origin;

    // The vote is over the pages that are dirty now, so it shrinks with them.
    const __u64 before = file->dirty_pages;
    const __u64 pages = bytes >> config.page_shift;
    if (!before || !pages) return 0;
    const __u64 left = before > pages ? before - pages : 0;
    file->dirtier_lead = (file->dirtier_lead * left + before - 1) / before;
    file->rival_pages = file->rival_pages * left / before;
    file->dirty_pages = left;
    return 0;
}

// Remembers who asked for a file's flush, in case its bios come from a worker.
GLOBAL note_flush_request(struct wbt_thread* thread, const struct activity* activity, __u64 inode) {
    struct wbt_origin origin = {};
    flush_origin(thread, activity, &origin);
    return origin.reason ? add_file(&origin, inode, 0) : 0;
}

// The facts of a bio, apart from the kernel's type so that a global function can take them.
struct bio_facts {
    __u64 page;  // the first
    __u64 private_data;
    __u64 sector;  // within its partition
    __u32 flags;
    __u32 bytes;
    __u32 disks;
    bool is_clone;
    __u8 padding[3];
};

struct page_facts {
    __u64 inode;  // of a regular file whose page cache this is
    bool under_writeback, is_block_device, is_swap;
    __u8 padding[5];
};

GLOBAL inspect_page(__u64 page, struct page_facts* facts) {
    if (!facts || !page) return 0;
    const __u64 head = head_page(page);
    const __u64 flags = read_word(head);
    const __u64 swap = PAGE_BIT(PG_swapbacked) | PAGE_BIT(PG_swapcache);
    facts->under_writeback = flags & PAGE_BIT(PG_writeback);
    facts->is_swap = (flags & swap) == swap;
    struct address_space* mapping = READ_GUESS((struct page*)head, mapping);
    if (!mapping || (__u64)mapping & 3 || flags & PAGE_BIT(PG_swapbacked)) return 0;
    struct inode* inode = READ_GUESS(mapping, host);
    const __u32 kind = BPF_CORE_READ(inode, i_mode) & S_IFMT;
    facts->is_block_device = kind == S_IFBLK;
    if (kind == S_IFREG && shares_traced_disk((__u64)BPF_CORE_READ(inode, i_sb))) facts->inode = (__u64)inode;
    return 0;
}

// In direct I/O, bi_private is most often an iomap_dio, which starts with a kiocb, which starts with
// the file. The kiocb of a synchronous call is on its caller's stack.
GLOBAL may_be_kiocb(__u64 address, __u64 private_data) {
    if (in_ram(address) || is_on_stack_of((void*)bpf_get_current_task(), address)) return true;
    struct iomap_dio* direct = (void*)in_ram(private_data);
    return bpf_core_type_exists(struct iomap_dio) &&
           is_on_stack_of(READ_GUESS(direct, submit.waiter), address);
}

static __always_inline __u64 file_behind(__u64 private_data) {
    const __u64 kiocb = read_word(private_data);
    return may_be_kiocb(kiocb, private_data) ? in_ram(read_word(kiocb)) : 0;
}

// Behind any other bio lies some other structure, which may happen to have the O_DIRECT bit.
GLOBAL is_open_file(__u64 address) {
    struct file* file = (void*)in_ram(address);
    struct inode* inode = READ_GUESS(file, f_inode);
    struct address_space* mapping = READ_GUESS(file, f_mapping);
    struct inode* host = READ_GUESS(mapping, host);
    const __u32 kind = BPF_CORE_READ(inode, i_mode) & S_IFMT;
    return kind == S_IFREG ? host == inode
                           : kind == S_IFBLK && (BPF_CORE_READ(host, i_mode) & S_IFMT) == kind;
}

// Direct I/O carries the user's pages, so the file is the call's. An asynchronous call names none.
static __always_inline __u64 direct_file(const struct activity* activity, const struct bio_facts* bio) {
    struct file* file = (void*)(activity->file ?: file_behind(bio->private_data));
    if (!file || !(BPF_CORE_READ(file, f_flags) & O_DIRECT)) return 0;
    return activity->file || is_open_file((__u64)file) ? (__u64)file : 0;
}

GLOBAL name_only(struct wbt_origin* origin, __u64 address) {
    struct inode* inode = (void*)address;
    if (!origin || !inode) return 0;
    if (!shares_traced_disk((__u64)BPF_CORE_READ(inode, i_sb))) {
        if (BPF_CORE_READ(inode, i_sb, s_magic) != OVERLAYFS_SUPER_MAGIC) return 0;
        inode = overlay_upper_inode(inode);
    }
    struct file_state* file = inode ? file_state_of(inode) : 0;
    if (!file) return 0;
    origin->file = name_file(file, inode);
    if (origin->reason != WBT_DIRECT_WRITE && origin->reason != WBT_READ) return 0;
    file->written_directly |= origin->reason == WBT_DIRECT_WRITE;
    if (origin->actor.pid) {
        file->last_direct_user = origin->actor;
    } else {
        origin->actor = file->last_direct_user;
        origin->inferred = origin->actor.pid != 0;
    }
    return 0;
}

// Whether this is the kiocb of direct I/O whose caller does not stay for its end.
GLOBAL is_asynchronous(__u64 address) {
    struct kiocb* kiocb = (void*)in_ram(address);
    struct file* file = READ_GUESS(kiocb, ki_filp);
    return file && BPF_CORE_READ(kiocb, ki_complete) && BPF_CORE_READ(file, f_flags) & O_DIRECT &&
           is_open_file((__u64)file);
}

// Marks I/O that the current task leaves in the disk, to wait for it later without a sleep that we see.
GLOBAL note_waiter(struct wbt_thread* thread, const struct activity* activity, struct wbt_origin* origin,
                   __u64 inode) {
    struct located found = {};
    if (!thread || !activity || !origin || !locate(inode, &found)) return 0;
    // A kernel thread sends on what a cgroup's limit held back, so the submitter's thread is not known.
    if (activity->call == WBT_CALL_NONE) {
        origin->awaited = origin->actor.pid != 0;
        origin->waiter = origin->actor.pid;
        origin->call = WBT_CALL_OTHER;
        return 0;
    }
    origin->awaited = any_awaited = true;
    origin->waiter = shown_id(bpf_get_current_task_btf(), true);
    origin->call = activity->call == WBT_CALL_IO_SUBMIT ? WBT_CALL_IO_SUBMIT : WBT_CALL_IO_URING;
    // It may yet sleep in this call, when the disk's queue is full.
    thread->touch_signature = activity->signature;
    thread->touched = found.place;
    thread->touched.file = origin->file;
    return 0;
}

// The inode of a bio that its submitter leaves in the disk, or 0. io_uring also submits from its workers,
// and on the way back from any call. Only it reads into the page cache without waiting.
static __always_inline __u64 left_in_disk(const struct wbt_thread* thread, const struct activity* activity,
                                          const struct bio_facts* bio, __u64 inode, bool direct) {
    const bool submitting = activity->call == WBT_CALL_IO_SUBMIT || activity->call == WBT_CALL_IO_URING;
    if (bio->flags & REQ_META) return 0;
    if (!inode) return submitting && bio->page ? thread->mapped_inode : 0;
    if (!direct)
        return activity->call == WBT_CALL_IO_URING && (bio->flags & REQ_OP_MASK) == REQ_OP_READ ? inode : 0;
    const bool in_worker = bpf_get_current_task_btf()->flags & PF_IO_WORKER;
    return submitting || in_worker || is_asynchronous(read_word(bio->private_data)) ? inode : 0;
}

// XFS marks its log writes by their flags, and btrfs ends each commit with its first superblock.
static __always_inline bool is_log_write(const struct bio_facts* bio) {
    const __u32 log = REQ_META | REQ_SYNC | REQ_IDLE;
    return (bio->flags & log) == log || (bio->flags & REQ_META && bio->sector == 128);
}

static __always_inline __u8 plain_reason(const struct activity* activity, const struct bio_facts* bio,
                                         const struct page_facts* page, __u64 direct) {
    const __u32 operation = bio->flags & REQ_OP_MASK;
    if (operation == REQ_OP_DISCARD) return WBT_DISCARD;
    if (page->is_swap && !direct) return WBT_SWAP;
    if (operation == REQ_OP_READ) return WBT_READ;
    if (operation == REQ_OP_WRITE_ZEROES || direct) return WBT_DIRECT_WRITE;
    if (bio->flags & REQ_META) {
        const bool committing = activity->call >= WBT_CALL_SYNC_FILE_RANGE && bio->flags & REQ_SYNC;
        return committing || is_log_write(bio) ? WBT_JOURNAL_COMMIT : WBT_JOURNAL_METADATA;
    }
    // mkfs, dd and the like write to the device itself.
    const bool to_device = activity->call == WBT_CALL_IO_SUBMIT || activity->call == WBT_CALL_IO_URING;
    return to_device && bio->bytes && !page->under_writeback ? WBT_DIRECT_WRITE : WBT_UNKNOWN;
}

GLOBAL bio_origin(struct wbt_thread* thread, const struct activity* activity, const struct bio_facts* bio,
                  struct wbt_origin* origin) {
    if (!thread || !activity || !bio || !origin) return 0;
    struct page_facts page = {};
    // XFS keeps metadata in slab memory, where a page has no mapping to read.
    const bool in_role = has_role(thread, activity);
    const bool in_jbd2 = in_role && thread->role.reason == WBT_JOURNAL_COMMIT;
    if (!(bio->flags & REQ_META) || in_jbd2) inspect_page(bio->page, &page);
    const bool may_be_direct = bio->bytes && !page.under_writeback && !(bio->flags & REQ_META);
    const __u64 direct = may_be_direct ? direct_file(activity, bio) : 0;

    *origin = (struct wbt_origin){.reason = plain_reason(activity, bio, &page, direct)};
    if (in_jbd2 && origin->reason == WBT_JOURNAL_METADATA) origin->reason = WBT_JOURNAL_COMMIT;
    // Under data=journal a file's pages go to the journal, and later home, outside of writeback.
    if (page.inode && !page.under_writeback && (!origin->reason || origin->reason == WBT_JOURNAL_COMMIT)) {
        origin->reason = in_jbd2 ? WBT_JOURNALED_DATA : WBT_LOG_SPACE;
        return add_file(origin, page.inode, 0);
    }
    if (origin->reason) {
        if (activity->call != WBT_CALL_NONE) current_actor(thread, &origin->actor);
        const __u64 inode = direct ? inode_of_file(direct) : page.inode;
        const __u64 left = left_in_disk(thread, activity, bio, inode, direct);
        name_only(origin, inode ?: left);
        return left ? note_waiter(thread, activity, origin, left) : 0;
    }

    flush_origin(thread, activity, origin);
    if (page.inode) {
        if (origin->reason == WBT_JOURNAL_COMMIT) origin->reason = WBT_ORDERED_DATA;
        if (!origin->reason && bpf_get_current_task_btf()->flags & PF_MEMALLOC) origin->reason = WBT_VMSCAN;
        const __u32 fresh_bytes = bio->is_clone ? 0 : bio->bytes;
        thread->call.submitted_bytes += fresh_bytes;
        thread->role_bytes += fresh_bytes;
        return add_file(origin, page.inode, fresh_bytes);
    }
    // Compressed or encrypted pages are not the file's, and a cache flush has none.
    // Outside of writeback that is the journal making room.
    if (page.is_block_device && !in_role && !page.under_writeback) {
        *origin = (struct wbt_origin){.reason = WBT_JOURNAL_METADATA};
    }
    if (page.is_block_device) return 0;
    if (in_role && thread->role_inode) return add_file(origin, thread->role_inode, 0);
    return origin->file ? 0 : name_only(origin, inode_of_file(activity->file));
}
