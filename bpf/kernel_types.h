// Only the kernel types and fields that we read. CO-RE relocates them, so the build needs no BTF.
// A name with ___ is another shape of the same type; compat.bpf.h picks among them.
#pragma once

#include <linux/types.h>
#include <stdbool.h>

// Macros in the kernel, so not in BTF. They are the same from 5.15 to 7.x.
#define PF_EXITING 0x4
#define PF_IO_WORKER 0x10
#define PF_WQ_WORKER 0x20
#define PF_MEMALLOC 0x800
#define PF_KTHREAD 0x200000
#define TASK_INTERRUPTIBLE 0x1
#define TASK_UNINTERRUPTIBLE 0x2
#define TASK_WAKING 0x200
#define TASK_NOLOAD 0x400
#define TS_COMPAT 0x2
#define REQ_OP_MASK 0xff
#define REQ_SYNC (1U << 11)
#define REQ_META (1U << 12)
#define REQ_IDLE (1U << 15)
#define REQ_FUA (1U << 17)
#define REQ_PREFLUSH (1U << 18)
#define LCB_F_SPIN 0x1
#define LCB_F_READ_OR_WRITE 0x6
#define LCB_F_PERCPU 0x10
#define MINORBITS 20
#define MD_MAJOR 9
#define BLK_STS_NOTSUPP 1
#define EOPNOTSUPP 95
#define S_IFMT 0170000
#define S_IFREG 0100000
#define S_IFDIR 0040000
#define S_IFBLK 0060000
#define S_IFIFO 0010000
#define AT_FDCWD (-100)
#define S_SYNC 0x1
#define SB_SYNCHRONOUS 0x10
#define FIFREEZE 0xc0045877

enum { REQ_OP_READ, REQ_OP_WRITE, REQ_OP_FLUSH, REQ_OP_DISCARD, REQ_OP_WRITE_ZEROES = 9, REQ_OP_DRV_IN = 34 };

// These values are read from BTF.
enum pageflags { PG_writeback, PG_head, PG_swapbacked, PG_swapcache };
enum mq_rq_state { MQ_RQ_IN_FLIGHT };
enum req_op { REQ_OP_ZONE_APPEND };
enum cgroup_subsys_id { io_cgrp_id };
enum wb_reason {
    WB_REASON_BACKGROUND,
    WB_REASON_VMSCAN,
    WB_REASON_SYNC,
    WB_REASON_PERIODIC,
    WB_REASON_LAPTOP_TIMER,
    WB_REASON_FS_FREE_SPACE,
    WB_REASON_FOREIGN_FLUSH,
    WB_REASON_DONTCACHE,
};

#pragma clang diagnostic push
#pragma clang diagnostic ignored "-Wpadded"  // their layout is the kernel's
#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)
// clang-format off

#if defined(__TARGET_ARCH_x86)
struct pt_regs { unsigned long di, si, dx, r10, orig_ax, ip, sp; };
struct thread_info { __u32 status; };
struct thread_struct { unsigned long sp; };
#elif defined(__TARGET_ARCH_arm64)
struct pt_regs { __u64 regs[31], sp, pc, pstate, orig_x0; __s32 syscallno; };
struct thread_info { unsigned long flags; };
struct cpu_context { unsigned long sp; };
struct thread_struct { struct cpu_context cpu_context; };
#else
#error "wbtrace knows the system call registers of x86-64 and arm64 only"
#endif

struct list_head { struct list_head *next; };
struct hlist_node { struct hlist_node *next; };
struct hlist_head { struct hlist_node *first; };
struct rw_semaphore { int unused; };

struct kernfs_node { const char *name; __u64 id; struct kernfs_node *parent; void *priv; };
struct kernfs_node___6_15 { struct kernfs_node *__parent; };
struct cgroup { int level; struct kernfs_node *kn; };
struct cgroup_subsys_state { struct cgroup *cgroup; };
struct css_set { struct cgroup_subsys_state *subsys[1]; struct cgroup *dfl_cgrp; };
struct blkcg { struct cgroup_subsys_state css; };
struct blkcg_gq { struct blkcg *blkcg; };

struct device { int unused; };
struct gendisk { int major, first_minor; char disk_name[32]; struct request_queue *queue; };
struct block_device { __u64 bd_start_sect; struct gendisk *bd_disk; struct device bd_device; };
struct blk_mq_tags { struct request **rqs; };
struct blk_mq_tag_set { unsigned int nr_hw_queues, queue_depth; struct blk_mq_tags **tags; };
struct request_queue { struct gendisk *disk; struct blk_mq_tag_set *tag_set; };
struct bio_vec { struct page *bv_page; };
struct bvec_iter { __u64 bi_sector; unsigned int bi_size, bi_idx; };
struct bio {
    struct bio *bi_next; struct block_device *bi_bdev; unsigned int bi_opf; struct bvec_iter bi_iter;
    void *bi_private; struct blkcg_gq *bi_blkg; unsigned short bi_vcnt; struct bio_vec *bi_io_vec;
};
struct request {
    struct request_queue *q; unsigned int cmd_flags, __data_len; struct bio *bio; __u64 start_time_ns;
    enum mq_rq_state state;
};
struct request___5_15 { struct gendisk *rq_disk; };

struct backing_dev_info { struct device *dev; };
struct address_space { struct inode *host; };
struct super_block {
    __u32 s_dev; unsigned long s_magic, s_flags; struct block_device *s_bdev; void *s_fs_info;
    struct backing_dev_info *s_bdi;
};
struct inode {
    unsigned short i_mode; unsigned int i_flags; struct super_block *i_sb; unsigned long i_ino; __s64 i_size;
    struct rw_semaphore i_rwsem; struct hlist_head i_dentry; __u32 i_generation; void *i_private;
    struct address_space *i_mapping, i_data;
};
struct qstr { __u64 hash_len; const unsigned char *name; };
struct dentry {
    struct dentry *d_parent; struct qstr d_name; struct inode *d_inode; struct hlist_node d_alias;
};
struct dentry___6_12 { union { struct hlist_node d_alias; } d_u; };
struct page { struct address_space *mapping; };
struct folio { unsigned long _flags_1; };
struct folio___6_1 { unsigned char _folio_order; };
struct file { struct inode *f_inode; struct address_space *f_mapping; unsigned int f_flags; void *private_data; };
struct static_key { unsigned long type; };
struct tracepoint { struct static_key key; };
struct bpf_raw_event_map { struct tracepoint *tp; };
struct bpf_raw_tp_link { struct bpf_raw_event_map *btp; };
struct fdtable { unsigned int max_fds; struct file **fd; };
struct files_struct { struct fdtable *fdt; };
struct bdi_writeback { void *bdi; };
struct wb_writeback_work { struct super_block *sb; enum wb_reason reason; };

struct bpf_iter_meta { struct seq_file *seq; };

struct kthread { void *data; };
struct worker { void *current_work; void *current_func; };
struct io_wq_work { int unused; };
struct io_worker { struct io_wq_work *cur_work; };
struct io_uring_task { struct task_struct *task; };
struct io_kiocb { struct file *file; __u8 opcode; struct io_wq_work work; struct io_uring_task *tctx; };
struct io_kiocb___6_12 { struct task_struct *task; };
struct io_sync { int flags; };

struct work_struct { void *func; };
struct wait_queue_head { struct list_head head; };
struct wait_queue_entry { void *private; struct list_head entry; };
struct wait_page_queue { struct wait_queue_entry wait; };
struct kiocb { struct file *ki_filp; void *ki_complete; };
struct iomap_dio {
    struct kiocb *iocb; struct { struct task_struct *waiter; } submit; struct { struct work_struct work; } aio;
};
struct iomap_dio_simple { struct bio bio; };
struct kioctx { struct wait_queue_head wait; unsigned long user_id, mmap_base; };
struct aio_kiocb { struct kioctx *ki_ctx; };
struct fsync_iocb { struct file *file; struct work_struct work; bool datasync; };

struct path { struct dentry *dentry; };
struct fs_struct { struct path root, pwd; };
struct mm_struct { unsigned long start_code, arg_start; };
struct signal_struct { struct list_head thread_head; };
struct task_io_accounting { __u64 syscr, syscw; };
struct sched_info { __u64 last_arrival; };
struct sched_entity { __u64 sum_exec_runtime, prev_sum_exec_runtime; };
struct task_struct {
    struct thread_info thread_info; unsigned int __state, flags; unsigned in_iowait : 1; int pid, tgid, on_cpu;
    struct task_struct *group_leader; void *worker_private; unsigned long nvcsw, min_flt, maj_flt;
    __u64 utime, start_time, start_boottime; char comm[16]; struct files_struct *files; struct task_io_accounting ioac;
    struct css_set *cgroups; struct list_head tasks, thread_node; struct signal_struct *signal; void *stack;
    struct thread_struct thread; struct mm_struct *mm; struct task_struct *real_parent; struct fs_struct *fs;
    struct sched_info sched_info; struct sched_entity se; void *sched_class;
};
struct task_struct___5_15 { int *set_child_tid; void *pf_io_worker; };

// clang-format on
#pragma clang attribute pop
#pragma clang diagnostic pop
