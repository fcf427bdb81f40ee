// A word that may or may not be a pointer must not be followed blindly. The kernel lets a program read a
// device's registers, and that can upset the device, or a hypervisor.
#pragma once

#include "bpf/compat.bpf.h"

#define LARGEST_KERNEL_IMAGE (128 << 20)
#define LARGEST_STACK (16 << 10)

// Tasks, files and inodes lie where RAM is mapped as a whole. Terabytes above are the mappings of devices,
// among others such as this variable's.
static __u64 end_of_ram;

// 0 for any address but RAM's.
static __always_inline __u64 in_ram(__u64 guess) {
    if (!end_of_ram) end_of_ram = bpf_get_current_task() / 2 + address_of(&end_of_ram) / 2;
    return guess >> 56 == 0xff && guess < end_of_ram ? guess : 0;
}

#define READ_GUESS(pointer, field) ((void*)in_ram((__u64)BPF_CORE_READ(pointer, field)))

// The array of pages lies at least 32 TiB above where the mappings of devices start, and below the fixed
// ones.
static __always_inline __u64 in_page_array(__u64 guess) {
    return guess > address_of(&end_of_ram) + (16ULL << 40) && guess < 0xfffffe0000000000 ? guess : 0;
}

static __always_inline bool is_on_stack_of(struct task_struct* task, __u64 guess) {
    const __u64 stack = (__u64)BPF_CORE_READ(task, stack);
    return stack && guess - stack < LARGEST_STACK;
}

static __always_inline bool is_in_kernel_image(__u64 guess) {
    const __u64 known = (__u64)BPF_CORE_READ((struct task_struct*)bpf_get_current_task(), sched_class);
    return guess - (known - LARGEST_KERNEL_IMAGE) < 2 * LARGEST_KERNEL_IMAGE;
}

// Some other word, for a request that is not io_uring's.
static __always_inline struct task_struct* io_uring_submitter(struct io_kiocb* request) {
    struct io_kiocb___6_12* old = (void*)request;
    if (!bpf_core_field_exists(request->tctx))
        return bpf_core_field_exists(old->task) ? READ_GUESS(old, task) : 0;
    struct io_uring_task* context = READ_GUESS(request, tctx);
    return READ_GUESS(context, task);
}
