// Process and thread numbers as user space sees them. It declares its own few types, because the probes
// of servers use it too.
#pragma once

#include <linux/bpf.h>

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

#include "bpf/events.h"

#define DEEPEST_PID_NAMESPACE 32

#pragma clang diagnostic push
#pragma clang diagnostic ignored "-Wpadded"  // their layout is the kernel's
#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)
// clang-format off
struct ns_common { unsigned int inum; };
struct pid_namespace { struct ns_common ns; };
struct upid { int nr; struct pid_namespace *ns; };
struct pid { unsigned int level; struct upid numbers[1]; };
struct task_struct___ids { int pid; struct pid *thread_pid; struct task_struct___ids *group_leader; };
// clang-format on
#pragma clang attribute pop
#pragma clang diagnostic pop

// The inode number of that namespace. With 0, for the initial one, the verifier drops all that follows.
const volatile __u32 reader_namespace = 0;

__noinline int id_in_namespace(__u64 address) {
    struct task_struct___ids* task = (void*)address;
    struct pid* pid = BPF_CORE_READ(task, thread_pid);
    const void* numbers = (void*)pid + __builtin_preserve_field_info(pid->numbers, BPF_FIELD_BYTE_OFFSET);
    const __u32 levels = BPF_CORE_READ(pid, level);
    for (__u64 level = 1; level <= levels && level <= DEEPEST_PID_NAMESPACE; level++) {
        const struct upid* number = numbers + level * bpf_core_type_size(struct upid);
        if (BPF_CORE_READ(number, ns, ns.inum) == reader_namespace) return BPF_CORE_READ(number, nr);
    }
    const int on_host = BPF_CORE_READ(task, pid);
    return on_host ? on_host | WBT_OUTSIDE : 0;
}

static __always_inline __u32 current_pid(void) {
    if (!reader_namespace) return bpf_get_current_pid_tgid() >> 32;
    struct task_struct___ids* task = (void*)bpf_get_current_task();
    return id_in_namespace((__u64)BPF_CORE_READ(task, group_leader));
}
