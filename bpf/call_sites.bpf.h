// A kernel can define a tracepoint and call it nowhere, as RHEL 9.2 does with contention_begin. A program
// attaches to it, and never runs.
#pragma once

#include "bpf/activity.bpf.h"

#define JUMP_TYPE_BITS 3

// The argument is a link's descriptor. A tracepoint's static key leads to its call sites; without
// CONFIG_JUMP_LABEL there is no telling.
SEC("raw_tp")
int is_never_called(__u64* args) {
    struct file* file = (void*)file_of_descriptor(bpf_get_current_task_btf(), true, args[0]);
    struct bpf_raw_tp_link* link = BPF_CORE_READ(file, private_data);
    const __u64 tracepoint = (__u64)BPF_CORE_READ(link, btp, tp);
    struct static_key* key = (void*)(tracepoint + OFFSET_OF(struct tracepoint, key));
    return tracepoint && bpf_core_field_exists(key->type) && !(BPF_CORE_READ(key, type) & ~JUMP_TYPE_BITS);
}
