// Every difference between kernels and architectures. Each is probed, never told from a version.
#pragma once

#include <linux/bpf.h>

#include "bpf/kernel_types.h"

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

// The verifier checks a global function once, not at each call. It takes scalars and plain structs
// only, so kernel pointers travel as __u64.
#define GLOBAL __noinline int

// libbpf 1.1 has no bpf_core_field_offset for a nested member of a type.
#define OFFSET_OF(type, field) __builtin_preserve_field_info(((type*)0)->field, BPF_FIELD_BYTE_OFFSET)

static __always_inline __u64 read_word(__u64 address) {
    __u64 word = 0;
    bpf_probe_read_kernel(&word, sizeof word, (void*)address);
    return word;
}

// A pointer that the verifier tracks, as a plain number.
static __always_inline __u64 address_of(void* pointer) {
    return read_word((__u64)&pointer);
}

static __always_inline __u64 mix(__u64 hash, __u64 word) {
    hash = (hash ^ word) * 0x9e3779b97f4a7c15ULL;
    return hash ^ (hash >> 29);
}

// Never 0.
static __always_inline __u32 short_key(__u64 hash) {
    return hash >> 32 | 1;
}

// Only a pointer that the verifier tracks, as it does a hook's task, can be read without a helper.
#define FIELD(tracked, pointer, field) ((tracked) ? (pointer)->field : BPF_CORE_READ(pointer, field))

struct saved_call {
    __s64 number;  // -1 in a fault
    __u64 args[4];
    __u64 place;  // in the program
};

// They lie at the same place in every task's stack, at its top.
static __always_inline const struct pt_regs* registers_of(struct task_struct* task, bool tracked) {
    if (tracked) return (struct pt_regs*)bpf_task_pt_regs(task);
    struct task_struct* current = bpf_get_current_task_btf();
    const __u64 height = address_of((void*)bpf_task_pt_regs(current)) - (__u64)BPF_CORE_READ(current, stack);
    return BPF_CORE_READ(task, stack) + height;
}

static __always_inline __u64 sleeping_stack_pointer(struct task_struct* task) {
#if defined(__TARGET_ARCH_x86)
    return BPF_CORE_READ(task, thread.sp);
#else
    return BPF_CORE_READ(task, thread.cpu_context.sp);
#endif
}

static __always_inline void read_saved_call(struct task_struct* task, bool tracked, struct saved_call* call) {
    const struct pt_regs* regs = registers_of(task, tracked);
#define SAVED(name) FIELD(tracked, regs, name)
#if defined(__TARGET_ARCH_x86)
    *call = (struct saved_call){
        SAVED(orig_ax), {SAVED(di), SAVED(si), SAVED(dx), SAVED(r10)}, SAVED(ip) ^ SAVED(sp)};
    const bool is_32_bit = FIELD(tracked, task, thread_info.status) & TS_COMPAT;
#else
    *call = (struct saved_call){SAVED(syscallno),
                                {SAVED(orig_x0), SAVED(regs[1]), SAVED(regs[2]), SAVED(regs[3])},
                                SAVED(pc) ^ SAVED(sp)};
    const bool is_32_bit = SAVED(pstate) & 0x10;
#endif
    // Their numbers mean other calls.
    if (is_32_bit && call->number >= 0) call->number = 0xffff;
}

static __always_inline __u64 syscall_number(const struct pt_regs* regs) {
#if defined(__TARGET_ARCH_x86)
    return regs->orig_ax;
#else
    return regs->syscallno;
#endif
}

// An interrupt has a stack of its own, unless it came from user space, and then the task is in no call.
static __always_inline bool is_in_own_call(struct task_struct* task, __u64 stack) {
    const struct pt_regs* regs = registers_of(task, true);
    return (__s64)syscall_number(regs) >= 0 && stack > (__u64)BPF_CORE_READ(task, stack) &&
           stack < address_of((void*)regs);
}

static __always_inline bool is_on_cpu(struct task_struct* task) {
    return bpf_core_field_exists(task->on_cpu) && BPF_CORE_READ_BITFIELD(task, on_cpu);
}

static __always_inline bool is_still_running(struct task_struct* task) {
    return bpf_core_field_exists(task->on_cpu) && BPF_CORE_READ_BITFIELD_PROBED(task, on_cpu);
}

// How long ago a task left its CPU, or 0 without CONFIG_SCHED_INFO. The scheduler has a clock of its own,
// and the current task's arrival stands for now on that.
static __always_inline __s64 time_off_cpu(struct task_struct* task) {
    if (!bpf_core_field_exists(task->sched_info.last_arrival)) return 0;
    const __u64 ran =
        BPF_CORE_READ(task, se.sum_exec_runtime) - BPF_CORE_READ(task, se.prev_sum_exec_runtime);
    return bpf_get_current_task_btf()->sched_info.last_arrival -
           BPF_CORE_READ(task, sched_info.last_arrival) - ran;
}

// Counts finished read and write calls, where the kernel has CONFIG_TASK_XACCT.
static __always_inline __u64 transfers_of(struct task_struct* task, bool tracked) {
    if (!bpf_core_field_exists(task->ioac.syscw)) return 0;
    return FIELD(tracked, task, ioac.syscr) + FIELD(tracked, task, ioac.syscw);
}

// 5.17 moved a kernel thread's and an io_uring worker's private data into one field.
static __always_inline struct worker* workqueue_worker_of(struct task_struct* task) {
    struct kthread* thread = bpf_core_field_exists(task->worker_private)
                                 ? BPF_CORE_READ(task, worker_private)
                                 : (void*)BPF_CORE_READ((struct task_struct___5_15*)task, set_child_tid);
    return BPF_CORE_READ(thread, data);
}

static __always_inline struct io_kiocb* io_uring_request_of(struct task_struct* task) {
    if (!bpf_core_type_exists(struct io_worker)) return 0;
    struct io_worker* worker = bpf_core_field_exists(task->worker_private)
                                   ? BPF_CORE_READ(task, worker_private)
                                   : BPF_CORE_READ((struct task_struct___5_15*)task, pf_io_worker);
    void* work = BPF_CORE_READ(worker, cur_work);
    return work ? work - OFFSET_OF(struct io_kiocb, work) : 0;
}

static __always_inline struct kernfs_node* kernfs_parent(struct kernfs_node* node) {
    if (bpf_core_field_exists(node->parent)) return BPF_CORE_READ(node, parent);
    return BPF_CORE_READ((struct kernfs_node___6_15*)node, __parent);
}

static __always_inline struct gendisk* disk_of_request(struct request* request) {
    struct request___5_15* old = (void*)request;
    return bpf_core_field_exists(old->rq_disk) ? old->rq_disk : request->q->disk;
}

// What the submitter keeps with a bio. In 7.x a small direct read has that in front of the bio instead.
static __always_inline __u64 private_data_of(struct bio* bio) {
    const __u64 pointed_to = (__u64)BPF_CORE_READ(bio, bi_private);
    if (pointed_to || !bpf_core_type_exists(struct iomap_dio_simple)) return pointed_to;
    return address_of(bio) - OFFSET_OF(struct iomap_dio_simple, bio);
}

static __always_inline struct dentry* first_alias(struct inode* inode) {
    void* alias = BPF_CORE_READ(inode, i_dentry.first);
    if (!alias) return 0;
    if (bpf_core_field_exists(((struct dentry___6_12*)0)->d_u.d_alias)) {
        return alias - OFFSET_OF(struct dentry___6_12, d_u.d_alias);
    }
    return alias - OFFSET_OF(struct dentry, d_alias);
}

// ovl_inode keeps the upper dentry right after its VFS inode. Its type is often in a module.
static __always_inline struct inode* overlay_upper_inode(struct inode* inode) {
    struct dentry* upper = (void*)read_word((__u64)inode + bpf_core_type_size(struct inode));
    return BPF_CORE_READ(upper, d_inode);
}

#define PAGE_BIT(flag) (1ULL << bpf_core_enum_value(enum pageflags, flag))

// A page's first two words keep their place while their names and types change. The second leads from
// a tail page to its head: as a pointer plus one, or in 7.x as a mask.
static __always_inline __u64 head_page(__u64 page) {
    const __u64 link = read_word(page + 8);
    if (!(link & 1)) return page;
    return link >> 32 == 0xffffffff ? page & link : link - 1;
}

static __always_inline __u32 pages_in_folio(__u64 address) {
    if (!bpf_core_type_exists(struct folio) || !(read_word(address) & PAGE_BIT(PG_head))) return 1;
    struct folio___6_1* old = (void*)address;
    struct folio* folio = (void*)address;
    if (bpf_core_field_exists(old->_folio_order)) return 1U << (BPF_CORE_READ(old, _folio_order) & 31);
    return bpf_core_field_exists(folio->_flags_1) ? 1U << (BPF_CORE_READ(folio, _flags_1) & 31) : 1;
}
