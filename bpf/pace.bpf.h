// At rest most hooks return at once. The others follow large I/O and bursts, and a sample of the rest.
#pragma once

#include "bpf/state.bpf.h"

#define LARGE_BYTES (32 << 10)
#define WRITES_OF_COMMIT 8
#define BYTES_PER_SAMPLE (1 << 20)

// Only user space sets the first. The second says that a request was slow, so that all are recorded at rest.
// One word for both would need a compare-and-swap, which BPF lacks on arm64 before Linux 5.18.
__u32 is_resting, is_stirred;

static __always_inline bool is_awake(void) {
    return !config.may_rest || !is_resting;
}

// Beneath device mapper or md, a bio would take the origin of an earlier one at its sector. On btrfs, who
// awaits a bio cannot be found once it has been queued.
static __always_inline bool is_sampling(void) {
    return config.may_rest && !any_stacked() && !(config.on_btrfs && any_awaited) && is_resting &&
           !is_stirred;
}

struct sampler {
    __s64 bytes_to_go;
    __u64 run_of;  // the file's mapping that was last dirtied, or the task that last wrote
    __u32 run_length;
    __u8 padding[4];
};

enum { SAMPLER_OF_BIOS, SAMPLER_OF_PAGES };
MAP(samplers, BPF_MAP_TYPE_PERCPU_ARRAY, 2, __u32, struct sampler);

static __always_inline struct sampler* sampler_of(__u32 kind) {
    return bpf_map_lookup_elem(&samplers, &kind);
}

// Each small byte has the same chance, so one that is chosen stands for BYTES_PER_SAMPLE.
static __always_inline bool is_chosen(struct sampler* sampler, __u32 bytes) {
    if (bytes >= LARGE_BYTES || !sampler) return true;
    if ((sampler->bytes_to_go -= bytes) >= 0) return false;
    sampler->bytes_to_go += BYTES_PER_SAMPLE / 2 + bpf_get_prandom_u32() % BYTES_PER_SAMPLE;
    return true;
}

static __always_inline __u32 weight_of_chosen(__u32 bytes) {
    return bytes && bytes < LARGE_BYTES ? BYTES_PER_SAMPLE : bytes;
}

// Writeback and a journal can fill a disk's queue before the first request turns out slow. A commit sends
// only a few writes, and then sleeps.
static __always_inline bool extends_burst(struct sampler* sampler) {
    const struct task_struct* task = bpf_get_current_task_btf();
    const __u64 stint = task->nvcsw << 32 | task->pid;
    if (sampler->run_of != stint) *sampler = (struct sampler){sampler->bytes_to_go, stint};
    return ++sampler->run_length > WRITES_OF_COMMIT;
}
