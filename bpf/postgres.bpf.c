// Follows checkpoints and lock waits through the USDT probes of a server built with --enable-dtrace.
// They fire in every process that runs the binary; user space keeps one cluster's.

// clang-format off
#include <linux/bpf.h>
#include <linux/ptrace.h>
#include <stdbool.h>
#include <bpf/bpf_helpers.h>
#include <bpf/usdt.bpf.h>
// clang-format on

#include "bpf/pids.bpf.h"
#include "bpf/postgres_events.h"

char LICENSE[] SEC("license") = "Dual BSD/GPL";

#define SHORTEST_WAIT_NS 1000000

struct {
    __uint(type, BPF_MAP_TYPE_RINGBUF);
    __uint(max_entries, 4 << 20);
} events SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_LRU_HASH);
    __uint(max_entries, 32768);
    __type(key, __u32);
    __type(value, __u64);
} wait_starts SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_LRU_HASH);
    __uint(max_entries, 1024);
    __type(key, __u32);
    __type(value, __u64);
} buffers_written SEC(".maps");

__u64 lost_events;

static int emit(enum postgres_probe probe, __u64 value, __u64 duration_ns) {
    struct postgres_event event = {bpf_ktime_get_ns(), duration_ns, value, current_pid(), probe};
    // Whoever asks for lock waits polls, so that no backend pays for waking it.
    const __u64 waking = probe == POSTGRES_LOCK_WAIT ? BPF_RB_NO_WAKEUP : BPF_RB_FORCE_WAKEUP;
    if (bpf_ringbuf_output(&events, &event, sizeof(event), waking)) {
        __sync_fetch_and_add(&lost_events, 1);
    }
    return 0;
}

static __u64 first_argument(struct pt_regs* ctx) {
    long value = 0;
    bpf_usdt_arg(ctx, 0, &value);
    return value;
}

static void store(void* map, __u64 value) {
    __u32 pid = current_pid();
    bpf_map_update_elem(map, &pid, &value, BPF_ANY);
}

static __u64* stored(void* map) {
    __u32 pid = current_pid();
    return bpf_map_lookup_elem(map, &pid);
}

SEC("usdt")
int checkpoint_start(struct pt_regs* ctx) {
    return emit(POSTGRES_CHECKPOINT_START, first_argument(ctx), 0);
}

SEC("usdt")
int write_start(struct pt_regs* ctx) {
    store(&buffers_written, 0);
    return emit(POSTGRES_WRITE_START, first_argument(ctx), 0);
}

SEC("usdt")
int buffer_written(struct pt_regs* ctx) {
    __u64* count = stored(&buffers_written);
    if (count) {
        ++*count;
        return 0;
    }
    store(&buffers_written, 1);
    return emit(POSTGRES_ALREADY_WRITING, 0, 0);
}

SEC("usdt")
int sync_start(struct pt_regs* ctx) {
    return emit(POSTGRES_SYNC_START, 0, 0);
}

SEC("usdt")
int sync_done(struct pt_regs* ctx) {
    __u64* count = stored(&buffers_written);
    return emit(POSTGRES_SYNC_DONE, count ? *count : 0, 0);
}

// A plain uprobe: libbpf refuses this probe, whose arguments are global variables.
SEC("uprobe")
int checkpoint_done(struct pt_regs* ctx) {
    return emit(POSTGRES_CHECKPOINT_DONE, 0, 0);
}

SEC("usdt")
int wait_start(struct pt_regs* ctx) {
    __u64* start = stored(&wait_starts);
    if (start) {
        *start = bpf_ktime_get_ns();
    } else {
        store(&wait_starts, bpf_ktime_get_ns());
    }
    return 0;
}

// The lock's name is read in user space: its page may not be mapped yet, and a probe cannot fault it in.
SEC("usdt")
int wait_done(struct pt_regs* ctx) {
    __u64* start = stored(&wait_starts);
    if (!start || !*start) return 0;
    __u64 duration_ns = bpf_ktime_get_ns() - *start;
    *start = 0;
    return duration_ns < SHORTEST_WAIT_NS ? 0 : emit(POSTGRES_LOCK_WAIT, first_argument(ctx), duration_ns);
}
