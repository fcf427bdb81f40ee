// Finds the sleeps and requests that began before the hooks were attached, and enters them in the tables
// as the hooks would have. Nothing here is attached: user space runs it as the trace starts, and after a
// rest.
#pragma once

#include "bpf/block.bpf.h"
#include "bpf/sched.bpf.h"
#include "bpf/tasks.bpf.h"

#define STACK_WORDS_SEARCHED 512
#define SIGHTED_SLOTS 4096
#define LONGEST_UNSIGHTED_NS 400000000
#define TAGS_PER_RUN 128
#define JBD2_PREFIX 0x2f3264626aULL  // "jbd2/"

enum { NO_CLUE = -1, OTHER_STORAGE = -2 };

static __always_inline int clue_in_inode(__u64 address) {
    struct inode* inode = (void*)address;
    if ((__u64)BPF_CORE_READ(inode, i_mapping) != address + OFFSET_OF(struct inode, i_data)) return NO_CLUE;
    const int file_system = file_system_of((__u64)BPF_CORE_READ(inode, i_sb));
    if (is_victim(file_system)) return file_system;
    return BPF_CORE_READ(inode, i_sb, s_bdi, dev) ? OTHER_STORAGE : NO_CLUE;
}

// The victim's file system that the word at `address` points into, if any.
GLOBAL clue_at(__u64 address) {
    const __u64 word = read_word(address);
    if (word >> 56 != 0xff || word & 7) return NO_CLUE;
    int clue = victim_at(word);
    if (clue != NO_CLUE || !in_ram(word)) return clue;
    clue = clue_in_inode(word);
    return clue == NO_CLUE ? clue_in_inode(word - OFFSET_OF(struct inode, i_rwsem)) : clue;
}

// A sleeper without a descriptor has what it works on among its variables. The innermost decides.
GLOBAL file_system_on_stack(__u64 from, __u64 to) {
    for (__u64 word = 0; word < STACK_WORDS_SEARCHED && from + 8 * word < to; word++) {
        const int clue = clue_at(from + 8 * word);
        if (clue != NO_CLUE) return clue;
    }
    return NO_CLUE;
}

static __always_inline bool is_jbd2(struct task_struct* task) {
    return BPF_CORE_READ(task, flags) & PF_KTHREAD &&
           (read_word((__u64)task->comm) & 0xffffffffff) == JBD2_PREFIX;
}

// False when the sleeper is not at work on a victim's file system.
static __always_inline bool locate_sleeper(struct task_struct* task, const struct activity* activity,
                                           struct located* found) {
    if (activity->file) return locate(inode_of_file(activity->file), found);
    // Other calls sleep like this for reasons of their own, as vfork does, over stale variables.
    if (activity->call == WBT_CALL_OTHER && !(activity->traits & WBT_ON_FILES) &&
        !BPF_CORE_READ_BITFIELD_PROBED(task, in_iowait))
        return false;
    const int file_system =
        file_system_on_stack(sleeping_stack_pointer(task), (__u64)registers_of(task, false));
    if (!is_victim(file_system)) return false;
    found->place = (struct wbt_place){.disks = disks_of_file_system(file_system), .victim = true};
    return true;
}

static __always_inline bool sleeps_on(struct task_struct* task, __u64 switches) {
    return is_uninterruptible(BPF_CORE_READ(task, __state)) && BPF_CORE_READ(task, nvcsw) == switches;
}

// A sleep as the lookout first saw it. Threads with the same low tid bits take it from each other.
struct sighted_sleep {
    __u64 since;
    __u64 call, call_since;  // these outlast the sleep
    __u32 tid, switches;
    bool is_placed, on_victim;
    __u8 padding[6];
};

static struct sighted_sleep sighted_sleeps[SIGHTED_SLOTS];

// When the lookout, or else the search, last began a round. Before the first, a sleep counts from when it is
// found.
__u64 looked_at;

static __always_inline __u64 start_of_new_sleep(struct task_struct* task) {
    const __u64 now = bpf_ktime_get_ns();
    const __s64 age = time_off_cpu(task), unseen = looked_at ? now - looked_at : 0;
    return now - (age < 0 ? 0 : age < unseen ? age : unseen);
}

static __always_inline struct sighted_sleep* sight_sleep(struct task_struct* task, __u32 switches) {
    const __u32 tid = BPF_CORE_READ(task, pid);
    __u64 slot = tid;
    barrier_var(slot);
    struct sighted_sleep* sleep = &sighted_sleeps[slot % SIGHTED_SLOTS];
    if (sleep->tid == tid && sleep->switches == switches) return sleep;
    const __u64 since = start_of_new_sleep(task);
    const __u64 call = sleep->tid == tid && since - sleep->since < LONGEST_UNSIGHTED_NS ? sleep->call : 0;
    *sleep = (struct sighted_sleep){since, call, sleep->call_since, tid, switches};
    return sleep;
}

static __always_inline __u64 asleep_since(__u64 task, __u32 switches) {
    return config.may_rest ? sight_sleep((void*)task, switches)->since : start_of_new_sleep((void*)task);
}

__u64 rest_began;

// User space can read what a backend waits for, but not since when.
GLOBAL date_backend_wait(__u64 address) {
    struct task_struct* task = (void*)address;
    const __u32 pid = shown_id(task, false);
    struct wbt_backend* backend = bpf_map_lookup_elem(&backends, &pid);
    if (!backend || !backend->wait || backend->awake ||
        !(BPF_CORE_READ(task, __state) & TASK_INTERRUPTIBLE) || is_still_running(task))
        return 0;
    const __u64 left_cpu = bpf_ktime_get_ns() - time_off_cpu(task);
    const __u64 since = left_cpu > rest_began ? left_cpu : rest_began;
    if (since < backend->waiting_since) backend->waiting_since = since;
    return 0;
}

GLOBAL adopt_sleeper(__u64 address) {
    struct task_struct* task = (void*)address;
    if (config.may_rest && config.server.postmaster && rest_began) date_backend_wait(address);
    const __u64 switches = BPF_CORE_READ(task, nvcsw);
    // One that has yet to leave its CPU is the hooks'.
    if (!sleeps_on(task, switches) || is_still_running(task)) return 0;
    struct wbt_thread* thread = thread_of(task, false);
    if (thread && thread->sleep.slept_at) return 0;
    struct activity activity = {};
    struct located found = {};
    activity_of_sleeper(address, &activity);
    const bool committing = is_jbd2(task);
    if (!committing && !locate_sleeper(task, &activity, &found)) return 0;
    if (found.inode) name_located(&found);
    if (!sleeps_on(task, switches)) return 0;
    if (!thread) thread = add_thread(task, false);
    if (!thread) return 0;

    if (committing) {
        thread->role.reason = WBT_JOURNAL_COMMIT;
        thread->role_signature = activity.signature;
    } else if (!activity.file) {
        remember_touch(thread, &activity, &found.place);
    }
    found.place.call = activity.call;
    name_sleeper(address, &thread->naming, &thread->sleep.actor);
    thread->sleep.continues = false;
    open_sleep(thread, task, false, &activity, &found.place, asleep_since(address, switches), false);
    // If it woke too early for the hooks to see, its next switch ends this sleep.
    if (!sleeps_on(task, switches) && !thread->sleep.woken_at) thread->sleep.woken_at = bpf_ktime_get_ns();
    return 0;
}

TASK_WALK(sweep_tasks, adopt_sleeper)

static __always_inline bool is_in_disk(struct request* request) {
    return BPF_CORE_READ(request, state) == bpf_core_enum_value(enum mq_rq_state, MQ_RQ_IN_FLIGHT);
}

static __always_inline __u16 operation_of(__u32 flags) {
    const __u32 operation = flags & REQ_OP_MASK;
    if (operation == REQ_OP_READ) return WBT_OP_READ;
    if (operation == REQ_OP_FLUSH) return WBT_OP_FLUSH;
    return operation == REQ_OP_DISCARD ? WBT_OP_DISCARD : WBT_OP_WRITE;
}

static __always_inline bool is_task(struct task_struct* task) {
    struct signal_struct* signal = BPF_CORE_READ(task, signal);
    struct task_struct* leader = READ_GUESS(task, group_leader);
    const int tgid = BPF_CORE_READ(task, tgid);
    return signal && tgid > 0 && BPF_CORE_READ(leader, signal) == signal &&
           BPF_CORE_READ(leader, pid) == tgid;
}

// A kiocb starts io_uring's request and libaio's alike. The first names its submitter; for the second we
// take the thread that waits for its context's events. 0 when there is none.
static __always_inline struct task_struct* waiter_for(__u64 kiocb) {
    struct task_struct* task = io_uring_submitter((void*)kiocb);
    if (is_task(task)) return task;
    if (!bpf_core_type_exists(struct aio_kiocb)) return 0;
    struct kioctx* context = READ_GUESS((struct aio_kiocb*)kiocb, ki_ctx);
    // libaio's number for a context is the address of its ring.
    const __u64 ring_at = BPF_CORE_READ(context, mmap_base);
    if (!ring_at || BPF_CORE_READ(context, user_id) != ring_at) return 0;
    struct wait_queue_entry* first =
        (void*)BPF_CORE_READ(context, wait.head.next) - OFFSET_OF(struct wait_queue_entry, entry);
    task = READ_GUESS(first, private);
    return is_task(task) ? task : 0;
}

// Tags a bio if it is a victim's asynchronous direct I/O, whose waiter no sleep would show.
GLOBAL adopt_bio(__u64 bio, const struct wbt_issued* request) {
    const __u64 kiocb = read_word(in_ram(private_data_of((void*)bio)));
    struct located found = {};
    if (!request || !is_asynchronous(kiocb) || !locate(inode_of_file(read_word(kiocb)), &found)) return 0;
    struct task_struct* task = waiter_for(kiocb);
    struct wbt_thread* thread = !task ? 0 : thread_of(task, false) ?: add_thread(task, false);
    struct bio_state* state = thread ? bio_state_of((void*)bio) : 0;
    if (!thread || !state || state->tag.queued_at) return 0;
    name_located(&found);
    struct wbt_origin* origin = &state->tag.origin;
    *origin = (struct wbt_origin){
        .file = found.place.file,
        .waiter = shown_id(task, false),
        .reason = request->operation == WBT_OP_READ ? WBT_READ : WBT_DIRECT_WRITE,
        .call = task == io_uring_submitter((void*)kiocb) ? WBT_CALL_IO_URING : WBT_CALL_IO_SUBMIT,
        .awaited = true};
    name_sleeper((__u64)task, &thread->naming, &origin->actor);
    state->tag.queued_at = request->at;
    any_awaited = true;
    return 0;
}

GLOBAL adopt_request(__u64 slot, __u64 queue, int disk) {
    const __u64 address = read_word(slot);
    struct request* request = (void*)address;
    // Disks on one controller share their tags.
    if ((__u64)BPF_CORE_READ(request, q) != queue || !is_in_disk(request)) return 0;
    if ((BPF_CORE_READ(request, cmd_flags) & REQ_OP_MASK) >= REQ_OP_DRV_IN) return 0;
    struct wbt_issued found = {.at = BPF_CORE_READ(request, start_time_ns) ?: bpf_ktime_get_ns(),
                               .bytes = BPF_CORE_READ(request, __data_len),
                               .disk = disk,
                               .operation = operation_of(BPF_CORE_READ(request, cmd_flags))};
    struct wbt_issued* entry = issue_of(request);
    if (entry ? entry->at : bpf_map_update_elem(&issued, &address, &found, BPF_NOEXIST)) return 0;
    if (entry) *entry = found;
    adopt_bio((__u64)BPF_CORE_READ(request, bio), &found);
    entry = issue_of(request);
    if (entry && entry->at == found.at && !is_in_disk(request)) entry->at = 0;
    return 0;
}

// Goes through some of a disk's tags, which unlike the counters in sysfs show flushes too. The arguments
// are a descriptor of its directory in sysfs, and a number that counts the runs. False after the last.
SEC("raw_tp")
int sweep_requests(__u64* args) {
    struct inode* directory =
        (void*)inode_of_file(file_of_descriptor(bpf_get_current_task_btf(), true, args[0]));
    struct kernfs_node* node = BPF_CORE_READ(directory, i_private);
    struct block_device* device = BPF_CORE_READ(node, priv) - OFFSET_OF(struct block_device, bd_device);
    struct gendisk* disk = BPF_CORE_READ(device, bd_disk);
    const int index = device_named(read_word((__u64)disk->disk_name), read_word((__u64)disk->disk_name + 8));
    struct request_queue* queue = BPF_CORE_READ(disk, queue);
    struct blk_mq_tag_set* set = BPF_CORE_READ(queue, tag_set);
    const __u64 queues = BPF_CORE_READ(set, nr_hw_queues), depth = BPF_CORE_READ(set, queue_depth);
    if (index < 0 || !queues) return false;

    const __u64 first = args[1] / queues * TAGS_PER_RUN;
    struct blk_mq_tags* tags = (void*)read_word((__u64)BPF_CORE_READ(set, tags) + 8 * (args[1] % queues));
    const __u64 slots = (__u64)BPF_CORE_READ(tags, rqs);
    for (__u64 tag = 0; tag < TAGS_PER_RUN && first + tag < depth; tag++)
        adopt_request(slots + 8 * (first + tag), (__u64)queue, index);
    return first < depth;
}
