// Who dirtied each file, and why the flusher runs. These hooks are raw, and attach by name.
#pragma once

#include "bpf/origin.bpf.h"
#include "bpf/pace.bpf.h"

#define PAGES_PER_SAMPLE 256

// The application behind a piece of queued work: the flusher's, or a btrfs worker's.
MAP(work_owners, BPF_MAP_TYPE_LRU_HASH, 8192, __u64, struct wbt_origin);

// The first pass of sync(2) only sets a bit for the flusher, so nothing ties it to its caller.
struct wbt_origin last_sync;

static __always_inline void note_sync_caller(struct wbt_thread* thread, const struct activity* activity) {
    flush_origin(thread, activity, &last_sync);
    last_sync.inferred = true;
}

GLOBAL count_dirty(__u32 pages, __u64 mapping) {
    struct inode* inode = BPF_CORE_READ((struct address_space*)mapping, host);
    if (!inode || !shares_traced_disk((__u64)BPF_CORE_READ(inode, i_sb))) return 0;
    struct task_struct* task = bpf_get_current_task_btf();
    struct file_state* file = task->flags & PF_KTHREAD ? 0 : file_state_of(inode);
    if (!file) return 0;
    struct wbt_actor actor = {};
    name_process(task, true, &actor);
    file->dirty_pages += pages;
    const bool new_dirtier = actor.pid != file->dirtier.pid || actor.birth != file->dirtier.birth;
    if (!new_dirtier && actor.comm[0] == file->dirtier.comm[0] && actor.comm[1] == file->dirtier.comm[1] &&
        file->named_epoch == name_epoch) {
        file->dirtier_lead += pages;
        // Which of the process's threads and statements it is, is sampled.
        if (file->dirty_pages == pages || file->dirty_pages % PAGES_PER_SAMPLE < pages)
            current_actor(find_or_add_thread(task), &file->dirtier);
    } else if (new_dirtier && file->dirtier_lead > pages) {
        file->dirtier_lead -= pages;
        file->rival_pages += pages;
    } else {
        if (new_dirtier) file->rival_pages = file->dirty_pages - pages;
        file->dirtier_lead = new_dirtier ? pages : file->dirtier_lead + pages;
        current_actor(find_or_add_thread(task), &file->dirtier);
        // Now, because its dentry may be gone by the time that it is written.
        name_file(file, inode);
    }
    return 0;
}

// At rest, of a run of pages in one file only the first and a sample are counted.
SEC("raw_tp")
int on_dirty(__u64* args) {
    const __u32 bytes = pages_in_folio(args[0]) << config.page_shift;
    struct sampler* sampler = is_awake() ? 0 : sampler_of(SAMPLER_OF_PAGES);
    const bool in_run = sampler && sampler->run_of == args[1];
    if (in_run && !is_chosen(sampler, bytes)) return 0;
    if (sampler) sampler->run_of = args[1];
    return count_dirty((in_run ? weight_of_chosen(bytes) : bytes) >> config.page_shift, args[1]);
}

SEC("raw_tp")
int on_writeback_queued(__u64* args) {
    struct wb_writeback_work* work = (void*)args[1];
    struct wbt_thread* thread = find_or_add_thread(bpf_get_current_task_btf());
    if (!thread) return 0;
    struct activity activity = {};
    struct wbt_origin owner = {};
    current_activity(&activity, false);
    flush_origin(thread, &activity, &owner);
    bpf_map_update_elem(&work_owners, &work, &owner, BPF_ANY);
    if (activity.call == WBT_CALL_SYNC) {
        note_sync_caller(thread, &activity);
        // It goes through every file system, and waits on ours only for a while.
        thread->touch_signature = 0;
    }
    return touch(file_system_of((__u64)BPF_CORE_READ(work, sb)), 0);
}

#define TRANSLATE_REASON(kernel, ours)                         \
    if (bpf_core_enum_value_exists(enum wb_reason, kernel) &&  \
        reason == bpf_core_enum_value(enum wb_reason, kernel)) \
    return ours

static __always_inline __u8 flusher_reason(__u32 reason) {
    TRANSLATE_REASON(WB_REASON_BACKGROUND, WBT_BACKGROUND);
    TRANSLATE_REASON(WB_REASON_VMSCAN, WBT_VMSCAN);
    TRANSLATE_REASON(WB_REASON_SYNC, WBT_KERNEL_SYNC);
    TRANSLATE_REASON(WB_REASON_PERIODIC, WBT_PERIODIC);
    TRANSLATE_REASON(WB_REASON_LAPTOP_TIMER, WBT_LAPTOP_TIMER);
    TRANSLATE_REASON(WB_REASON_FS_FREE_SPACE, WBT_FS_FREE_SPACE);
    TRANSLATE_REASON(WB_REASON_FOREIGN_FLUSH, WBT_FOREIGN_FLUSH);
    TRANSLATE_REASON(WB_REASON_DONTCACHE, WBT_DONTCACHE);
    return WBT_OTHER_WRITEBACK;
}

// It lags by up to a tick, which evens out over the rounds.
static __always_inline __u64 own_runtime(void) {
    return bpf_get_current_task_btf()->se.sum_exec_runtime;
}

// The current kernel thread works for `origin` until its work item ends or it takes another role.
GLOBAL take_role(const struct wbt_origin* origin) {
    struct wbt_thread* thread = find_or_add_thread(bpf_get_current_task_btf());
    struct activity activity = {};
    if (!thread || !origin) return 0;
    current_activity(&activity, false);
    thread->role_signature = activity.signature;
    thread->role = *origin;
    thread->role_since = bpf_ktime_get_ns();
    thread->role_runtime = own_runtime();
    thread->role_bytes = thread->role_inode = 0;
    return 0;
}

SEC("raw_tp")
int on_writeback_start(__u64* args) {
    struct wb_writeback_work* work = (void*)args[1];
    struct wbt_origin role = {.reason = flusher_reason(BPF_CORE_READ(work, reason))};
    if (role.reason == WBT_KERNEL_SYNC) {
        // Work with a superblock has been queued, so its entry is fresh.
        const bool queued = BPF_CORE_READ(work, sb);
        const struct wbt_origin* owner = queued ? bpf_map_lookup_elem(&work_owners, &work) : &last_sync;
        if (owner && owner->reason == WBT_BY_CALL) {
            role = *owner;
        } else if (!queued) {
            role = (struct wbt_origin){.reason = WBT_BY_CALL, .call = WBT_CALL_SYNC, .inferred = true};
        }
    }
    return take_role(&role);
}

GLOBAL send_dirtier(__u64 inode) {
    const struct file_state* file = file_state_of((void*)inode);
    if (!file || !file->dirtier.pid) return 0;
    struct wbt_dirtier record = {WBT_DIRTIER, {}, file->name, file->dirtier};
    return emit(&record, sizeof record);
}

SEC("raw_tp")
int on_writeback_inode(__u64* args) {
    struct inode* inode = (void*)args[0];
    struct wbt_thread* thread = find_thread(bpf_get_current_task_btf());
    struct activity activity = {};
    if (!thread) return 0;
    current_activity(&activity, false);
    const bool traced = (BPF_CORE_READ(inode, i_mode) & S_IFMT) == S_IFREG &&
                        shares_traced_disk((__u64)BPF_CORE_READ(inode, i_sb));
    // Without the call hooks, sync's caller may become known only after the flusher has started.
    if (thread->role.call == WBT_CALL_SYNC && thread->role.inferred && last_sync.reason)
        thread->role = last_sync;
    thread->role_inode = traced ? (__u64)inode : 0;
    if (!traced || !has_role(thread, &activity)) return 0;
    note_flush_request(thread, &activity, (__u64)inode);
    return thread->role.reason == WBT_BY_CALL ? send_dirtier((__u64)inode) : 0;
}

SEC("raw_tp")
int on_writeback_end(__u64* args) {
    struct wbt_thread* thread = find_thread(bpf_get_current_task_btf());
    if (!thread || !thread->role.reason) return 0;
    struct wbt_flusher round = {WBT_FLUSHER,        {},          bpf_ktime_get_ns(), thread->role_since,
                                thread->role_bytes, thread->role};
    round.cpu_ns = own_runtime() - thread->role_runtime;
    if (round.bytes) emit(&round, sizeof round);
    thread->role.reason = WBT_UNKNOWN;
    return 0;
}

SEC("raw_tp")
int on_dirty_throttle(__u64* args) {
    if (!is_awake()) return 0;
    return touch(victim_at((__u64)BPF_CORE_READ((struct bdi_writeback*)args[0], bdi)), 0);
}

SEC("raw_tp")
int on_wait_for_writeback(__u64* args) {
    if (!is_awake()) return 0;
    return args[1] ? touch_inode(BPF_CORE_READ((struct address_space*)args[1], host)) : 0;
}
