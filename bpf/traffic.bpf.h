// Gauges the disks for a recorder that may rest, and counts the requests that are not recorded meanwhile.
#pragma once

#include "bpf/pace.bpf.h"

// The analysis puts nothing down to a disk that answers sooner.
#define SLOW_REQUEST_NS 10000000
#define MOST_UNSENT_FLUSHES 64
#define MOST_UNSENT_BYTES (64 << 20)

MAP(traffic, BPF_MAP_TYPE_PERCPU_ARRAY, WBT_MAX_DISKS, __u32, struct wbt_traffic);

// User space has heard of a flush since it last heard of a write.
static bool cache_seems_clean[WBT_MAX_DISKS];

// Null for a recorder that never rests.
static __always_inline struct wbt_traffic* gauge_completion(__u32 disk, __u64 started_at, __u64 now) {
    struct wbt_traffic* seen = config.may_rest ? bpf_map_lookup_elem(&traffic, &disk) : 0;
    if (!seen) return 0;
    seen->completed++;
    seen->timed_at = now;
    seen->timed_tick = bpf_jiffies64();
    // With a disk's iostats off, its requests have no time.
    if (!started_at) seen->undated++;
    const __u64 latency = started_at && started_at < now ? now - started_at : 0;
    seen->latency += latency;
    if (latency < SLOW_REQUEST_NS) return seen;
    seen->slow++;
    if (!is_stirred) is_stirred = true;
    return seen;
}

// Even the clock is too dear for a fast disk, so one request a tick is timed, and any that may be slow.
// False for those.
static __always_inline bool count_untimed(__u32 disk, __u32 operation, __u32 bytes, __u64 started_at) {
    struct wbt_traffic* seen = bpf_map_lookup_elem(&traffic, &disk);
    if (!seen || seen->timed_tick != bpf_jiffies64() || started_at + SLOW_REQUEST_NS / 2 < seen->timed_at)
        return false;
    seen->unsent_requests[operation & 3]++;
    if (seen->unsent_bytes[operation & 3] < MOST_UNSENT_BYTES) seen->unsent_bytes[operation & 3] += bytes;
    return true;
}

// `record` has the request's tagged bytes. False when it need not be sent; else it may have taken along
// the requests that were not.
static __always_inline bool count_request(struct wbt_traffic* seen, struct wbt_request* record,
                                          __u32 untagged_bytes, bool has_sample) {
    const __u32 operation = record->operation & 3;
    __u32* requests = &seen->unsent_requests[operation];
    __u32* bytes = &seen->unsent_bytes[operation];
    if (*bytes < MOST_UNSENT_BYTES) *bytes += untagged_bytes;
    const bool takes_all = operation == WBT_OP_FLUSH ? !cache_seems_clean[record->disk % WBT_MAX_DISKS] ||
                                                           *requests >= MOST_UNSENT_FLUSHES
                                                     : has_sample;
    if (takes_all) {
        record->counted += *requests;
        record->bytes += *bytes;
        *requests = *bytes = 0;
    }
    if (takes_all || record->bytes) return true;
    ++*requests;
    return false;
}

static __always_inline void note_sent(const struct wbt_request* record) {
    bool* clean = &cache_seems_clean[record->disk % WBT_MAX_DISKS];
    // All CPUs read it, so it is written only when it changes.
    if (record->operation == (*clean ? WBT_OP_WRITE : WBT_OP_FLUSH)) *clean = !*clean;
}
