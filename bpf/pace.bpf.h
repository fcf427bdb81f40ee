// What the hooks that stay on do at rest: they follow all large I/O, and a sample of the small.
#pragma once

#include "bpf/state.bpf.h"

#define LARGE_BYTES (32 << 10)
#define BYTES_PER_SAMPLE (512 << 10)

enum wbt_pace pace;

static __always_inline bool is_awake(void) {
    return !config.may_rest || pace == WBT_AWAKE;
}

static __always_inline bool is_sampling(void) {
    return config.may_rest && pace == WBT_RESTING;
}

// Each small byte has the same chance, so one that is chosen stands for BYTES_PER_SAMPLE.
static __always_inline bool is_chosen(__u32 bytes) {
    return bytes >= LARGE_BYTES || bpf_get_prandom_u32() % BYTES_PER_SAMPLE < bytes;
}

static __always_inline __u32 weight_of_chosen(__u32 bytes) {
    return bytes && bytes < LARGE_BYTES ? BYTES_PER_SAMPLE : bytes;
}
