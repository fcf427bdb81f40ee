// What the BPF programs and user space share. Times are CLOCK_MONOTONIC nanoseconds.
#pragma once

#include <linux/types.h>

enum {
    WBT_MAX_DISKS = 32,
    WBT_MAX_STACKED = 64,
    WBT_MAX_FILE_SYSTEMS = 64,
    WBT_MAX_SYSCALL = 512,
    WBT_KERNEL_FRAMES = 32,
    WBT_USER_FRAMES = 32,
    WBT_COMPONENT_SIZE = 256,
    WBT_OUTSIDE = 1 << 22,  // above every pid; added to the host's for a task outside our pid namespace
    WBT_NO_CPU = 0xffff,
    WBT_STATEMENT_SIZE = 1024,
};

// userspace/probe/calls.cpp maps system calls to these. CallName has the same order.
enum wbt_call {
    WBT_CALL_NONE,  // a kernel thread
    WBT_CALL_OTHER,
    WBT_CALL_PAGE_FAULT,
    WBT_CALL_READ,
    WBT_CALL_WRITE,
    WBT_CALL_OPEN,
    WBT_CALL_CLOSE,
    WBT_CALL_RENAME,
    WBT_CALL_UNLINK,
    WBT_CALL_TRUNCATE,
    WBT_CALL_FALLOCATE,
    WBT_CALL_FADVISE,
    WBT_CALL_UMOUNT,
    WBT_CALL_MOUNT,
    WBT_CALL_IOCTL,
    WBT_CALL_FREEZE,
    WBT_CALL_STAT,
    WBT_CALL_MKDIR,
    WBT_CALL_READDIR,
    WBT_CALL_LSEEK,
    WBT_CALL_EXIT,
    WBT_CALL_IO_SUBMIT,
    WBT_CALL_IO_URING,
    // The sync calls come last.
    WBT_CALL_SYNC_FILE_RANGE,
    WBT_CALL_FSYNC,
    WBT_CALL_FDATASYNC,
    WBT_CALL_MSYNC,
    WBT_CALL_SYNCFS,
    WBT_CALL_SYNC,
};

enum wbt_syscall_traits {
    WBT_FD_FIRST = 1,  // the first argument is the file that it works on
    WBT_FD_THIRD = 2,
    WBT_FD_CLOSED = 4,     // and that descriptor is gone once the call is under way
    WBT_HOOKED = 8,        // its entry and exit are timed
    WBT_MAY_SYNC = 16,     // a write that can ask for a sync by a flag of its own
    WBT_ON_FILES = 32,     // a call with no name here that works on files
    WBT_PATH_SECOND = 64,  // an unlink whose first argument is a directory, not the path
    WBT_LOCKS = 128,       // it sleeps until another task releases something
    WBT_POLLS = 256,
    WBT_SIGNALS = 512,
};

struct wbt_syscall {
    __u16 call;
    __u16 traits;
};

// Why a task submitted a bio.
enum wbt_reason {
    WBT_UNKNOWN,
    WBT_BY_CALL,  // it flushed page cache in wbt_origin.call
    WBT_O_SYNC,
    WBT_DIRECT_WRITE,
    WBT_READ,
    WBT_DISCARD,
    WBT_SWAP,
    WBT_JOURNAL_COMMIT,
    WBT_JOURNAL_METADATA,
    // From here on the actor is who dirtied the file.
    WBT_ORDERED_DATA,
    WBT_JOURNALED_DATA,
    WBT_LOG_SPACE,
    WBT_BACKGROUND,
    WBT_VMSCAN,
    WBT_KERNEL_SYNC,
    WBT_PERIODIC,
    WBT_LAPTOP_TIMER,
    WBT_FS_FREE_SPACE,
    WBT_FOREIGN_FLUSH,
    WBT_DONTCACHE,
    WBT_OTHER_WRITEBACK,
};

// A process and one of its threads, by value, so that it outlives the process. pid 0 means unknown.
struct wbt_actor {
    __u64 comm[2];
    __u32 cgroup;  // a name key
    __u32 task;    // the key of a wbt_task; 0 when unknown
    __u32 pid;
    __u32 birth;  // as /proc/PID/stat gives it
};

struct wbt_origin {
    struct wbt_actor actor;
    __u64 file;  // a name key
    union {
        __u32 user_stack;  // 1 + its id in the stack map
        __u32 waiter;      // a tid, when `awaited`
    };
    __u8 reason;
    __u8 call;
    __u8 inferred;
    __u8 awaited;  // it is a victim's asynchronous I/O
};

// What is known of a bio when it is queued.
struct wbt_tag {
    __u64 queued_at;
    struct wbt_origin origin;
    __u64 work_function;  // of the kernel worker that submitted it on another task's behalf
    __u64 io_cgroup;      // a name key; set along with work_function
};

enum wbt_record_type {
    WBT_NAME,
    WBT_REQUEST,
    WBT_SLEEP,
    WBT_RETURN,
    WBT_COMMIT,
    WBT_FLUSHER,
    WBT_TYPED_NAME,
    WBT_TASK,
    WBT_DIRTIER,
    WBT_WAKEUP,
    WBT_LOG_BYTES
};
enum wbt_operation { WBT_OP_WRITE, WBT_OP_READ, WBT_OP_FLUSH, WBT_OP_DISCARD };

// Followed by the components of a path, leaf first, each ending in a zero byte.
struct wbt_name {
    __u8 type;
    __u8 whole;
    __u16 length;
    __u32 device;  // of the file system; 0 for a cgroup
    __u64 key;
};

// A path as a program gave it.
struct wbt_typed_name {
    __u8 type;
    __u8 in_base;  // its last component lies right in `base`; else all of it starts there
    __u8 pad[6];
    __u64 key;
    __u64 base;  // a name key
    char path[2 * WBT_COMPONENT_SIZE];
};

// A thread under one name, and in one statement. It is sent before the first record that has its key.
struct wbt_task {
    __u8 type;
    __u8 pad[3];
    __u32 key;
    __u32 pid;
    __u32 tid;
    __u64 name[2];
};

// The longer form of that, for a server's process. It may end where the statement does.
struct wbt_session {
    struct wbt_task task;
    struct wbt_actor client;  // whose work it is doing, if another's
    char title[256];
    char application[64];
    char statement[WBT_STATEMENT_SIZE];
};

// Who dirtied a file that a sync of everything is about to write.
struct wbt_dirtier {
    __u8 type;
    __u8 pad[7];
    __u64 file;  // a name key
    struct wbt_actor actor;
};

struct wbt_wakeup {
    __u8 type;
    __u8 for_lock;
    __u8 has_rhythm;
    __u8 pad;
    __u32 wait;  // the server's code for it, or 0
    __u64 time;
    __u64 slept_at;  // 0 when that was before the hooks
    struct wbt_actor sleeper, waker;
    __u32 tid, waker_tid;
};

struct wbt_log_bytes {
    __u8 type;
    __u8 pad[7];
    __u64 time;
    __u64 bytes;
    struct wbt_actor actor;
};

// It ends at tag.origin when the rest is as in the previous one from its CPU.
struct wbt_request {
    __u8 type;
    __u8 operation;
    __u8 disk;
    __u8 fua;
    __u8 failed;
    __u8 more;
    __u16 cpu;  // WBT_NO_CPU in a record that the next one does not build on
    __u64 time;
    __u64 issued_at;
    __u32 bytes;
    __u32 counted;  // as in Request
    struct wbt_tag tag;
};

// The value of the `traffic` map: what one CPU has seen of a disk's completions.
struct wbt_traffic {
    __u64 completed, latency;  // sums over those that were timed
    __u64 timed_at, timed_tick;
    __u64 slow, undated;
    __u32 unsent_requests[WBT_OP_DISCARD + 1], unsent_bytes[WBT_OP_DISCARD + 1];
};

// The value of the `issued` map: a request that is in its disk, or was if `at` is 0.
struct wbt_issued {
    __u64 at;
    __u32 bytes;
    __u16 disk;
    __u16 operation;
};

// A request in progress that a victim awaits.
struct wbt_awaited {
    struct wbt_issued request;  // `at` is 0 while an I/O scheduler holds it
    __u64 queued_at;
    struct wbt_origin origin;
};

// Where a thread is working.
struct wbt_place {
    __u64 file;  // a name key
    __u32 disks;
    __u8 victim;
    __u8 call;
    __u8 on_overlay;
    __u8 is_directory;
};

struct wbt_sleep {
    __u8 type;
    __u8 io_wait;
    __u8 continues;
    __u8 bracketed;
    __u32 tid;
    __u64 time;
    __u64 slept_at;  // 0 in a thread that is not asleep
    __u64 woken_at;
    struct wbt_actor actor;
    struct wbt_place place;
    __u32 waker_tid;
    __u32 stack_bytes;
};

struct wbt_long_sleep {
    struct wbt_sleep sleep;
    struct wbt_actor waker;
    __u64 frames[WBT_KERNEL_FRAMES];
};

// The stack of a sleep in progress.
struct wbt_sleeper {
    __u64 slept_at;
    __u32 tid;
    __u32 stack_bytes;
    __u64 frames[WBT_KERNEL_FRAMES];
};

struct wbt_return {
    __u8 type;
    __u8 had_dirty_pages;
    __u8 file_grew;
    __u8 has_sleeps;  // that were reported
    __u32 tid;
    __u64 time;
    __u64 entered_at;  // 0 in a thread that is in no hooked call
    struct wbt_actor actor;
    struct wbt_place place;
    __u64 offset;
    __u64 length;
    __u64 submitted_bytes;
    __u64 elsewhere;  // time asleep that was not seen to be on a victim's file system
    __u32 flags;
    __s32 result;
};

struct wbt_commit {
    __u8 type;
    __u8 pad[7];
    __u64 time;
    __u64 started_at;
    __u32 disks;
    __u32 tid;
};

struct wbt_flusher {
    __u8 type;
    __u8 pad[7];
    __u64 time;
    __u64 started_at;
    __u64 bytes;
    struct wbt_origin origin;
    __u64 cpu_ns;
};

// What user space has been told of a thread.
struct wbt_naming {
    __u64 membership;  // the css_set that `cgroup` was found in
    __u32 cgroup, cgroup_epoch;
    __u32 task, task_epoch;
};

// The value of the `backends` map, by pid. User space enters those that run already.
struct wbt_backend {
    __u64 waiting_since;
    __u64 log_bytes;  // its count when it was last reported
    __u32 wait;       // 0 when it is in none that is followed
    __u32 birth;
    __u32 sent_key, sent_epoch;
    __u32 statement_size;
    __u8 counts_log;  // log_bytes has been set
    __u8 serves_others;
    __u8 being_read;  // an interrupt must leave it alone
    __u8 awake;       // it may or may not go on with its wait
    struct wbt_naming naming;
    struct wbt_session session;
};

// The value of the `threads` map, which user space reads to see the sleeps in progress.
struct wbt_thread {
    struct wbt_sleep sleep;
    struct wbt_actor waker;
    struct wbt_return call;
    __u64 born_at;        // tells a reused tid
    __u64 unwound_sleep;  // the slept_at of the last sleep whose stack was taken while it lasted
    // A signature stands for one call, or for one work item of a kernel worker.
    __u64 call_signature;
    __u64 sleep_signature;
    __u64 switches_at_sleep;
    __u64 faults_at_sleep;
    __u64 user_time_at_sleep;
    __u64 touch_signature;
    struct wbt_place touched;  // where hooks saw it work, for calls that have no descriptor
    __u64 role_signature;
    struct wbt_origin role;  // what a kernel thread is doing, and for whom
    __u64 role_since;
    __u64 role_runtime;  // its CPU time then
    __u64 role_bytes;
    __u64 role_inode;
    struct wbt_origin direct_origin;  // of its latest direct I/O, with that bio's file, flags and time
    __u64 direct_file, direct_flags, direct_at;
    __u64 mapped_inode;  // the latest that iomap went through; kept only where btrfs is traced
    struct wbt_naming naming;
    __u32 user_stack;
    __u32 quiet_ticks;  // of the clock, in an unlink and since the last hook that showed it at work
    __u32 last_tick;
    __u8 padding[4];
};

enum wbt_loss { WBT_LOST_RING_FULL, WBT_LOST_TABLE_FULL, WBT_LOSS_KINDS };

struct wbt_loss_counter {
    __u64 count;
    __u64 first_at;  // user space clears it
    __u64 last_at;
};

struct wbt_block_device {
    __u64 name[2];
    __u32 disks;
    __u32 pad;
};

struct wbt_file_system {
    __u32 device;  // super_block.s_dev
    __u32 disks;
};

// Where a PostgreSQL server keeps what its processes are doing. They are forks, so one address holds for
// all. An address of 0 is something that this server lacks, or that is not wanted.
struct wbt_server {
    __u64 start_code;
    __u32 postmaster;  // 0 without a server
    __u32 log_wait;    // the code of a wait for another's log flush
    __u32 follows_log_waits;
    __u32 worker_type;                   // the value at `type` in an I/O worker
    __u64 statement, application, wait;  // each holds a pointer
    __u64 status, status_to_statement;   // where the statement stays after it has run
    __u64 log_bytes;
    __u64 type, number;
    __u64 context, context_to_request, request_to_owner;  // from an I/O worker to its client's number
};

struct wbt_config {
    struct wbt_server server;
    // The disks come first, then the devices stacked on them.
    struct wbt_block_device devices[WBT_MAX_DISKS + WBT_MAX_STACKED];
    // The victims' come first, then their neighbours on the same disks.
    struct wbt_file_system file_systems[WBT_MAX_FILE_SYSTEMS];
    struct wbt_syscall syscalls[WBT_MAX_SYSCALL];
    __u32 disk_count, device_count, victim_count, file_system_count;
    __u32 page_shift;
    __u32 user_stacks;
    __u32 may_rest;
    __u32 hooks_calls;
    __u32 on_btrfs;
    __u8 padding[4];
};
