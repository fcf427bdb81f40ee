// A PostgreSQL server's processes say what they wait for, and count the log that they produce.
#pragma once

#include "bpf/wakeups.bpf.h"

#define SHORTEST_SERVER_WAIT_NS 1000000
#define LEAST_LOG_BYTES 65536

// The first byte of a wait event.
enum { PG_LWLOCK = 1, PG_LOCK = 3, PG_BUFFER_PIN = 4, PG_CLIENT = 6, PG_IPC = 8, PG_IO = 10 };

static __always_inline bool is_followed(__u32 wait) {
    if (wait == config.server.log_wait) return config.server.follows_log_waits;
    const __u32 kind = wait >> 24;
    return kind == PG_LWLOCK || kind == PG_LOCK || kind == PG_BUFFER_PIN || kind == PG_IPC || kind == PG_IO;
}

GLOBAL count_log_bytes(struct wbt_backend* backend) {
    if (!backend || !config.server.log_bytes || backend->being_read) return 0;
    const __u64 total = read_user_word(config.server.log_bytes);
    if (!backend->counts_log || total < backend->log_bytes) backend->log_bytes = total;
    backend->counts_log = true;
    if (total - backend->log_bytes < LEAST_LOG_BYTES) return 0;
    struct wbt_log_bytes record = {WBT_LOG_BYTES, {}, bpf_ktime_get_ns(), total - backend->log_bytes};
    backend->log_bytes = total;
    name_current(&backend->naming, &record.actor);
    return emit(&record, sizeof record);
}

// Lets an I/O worker find the current task by its number.
GLOBAL enter_client(struct wbt_backend* backend) {
    if (!backend || !config.server.context) return 0;
    const __u32 number = read_user_int(config.server.number);
    struct wbt_actor actor = {};
    name_current(&backend->naming, &actor);
    return bpf_map_update_elem(&clients, &number, &actor, BPF_ANY);
}

// The current task is leaving its CPU. A wait goes on across the timers that wake it to look for a deadlock.
GLOBAL note_backend_switch(bool asleep) {
    struct wbt_backend* backend = backend_of(bpf_get_current_task_btf(), true);
    if (!backend) return 0;
    count_log_bytes(backend);
    if (!config.server.wait) return 0;
    const __u32 wait = read_user_int(read_user_word(config.server.wait));
    backend->awake = !asleep;
    if (wait == backend->wait) return 0;
    backend->wait = 0;
    if (!asleep) return 0;
    if (config.server.context && (wait >> 24 == PG_CLIENT || !backend->session.task.key)) {
        const __u32 number = read_user_int(config.server.number);
        if (bpf_map_lookup_elem(&clients, &number)) bpf_map_delete_elem(&clients, &number);
    }
    if (!backend->session.task.key || is_followed(wait)) read_session(backend);
    if (!is_followed(wait)) return 0;
    if (wait >> 24 == PG_IO) enter_client(backend);
    backend->waiting_since = bpf_ktime_get_ns();
    backend->wait = wait;
    return 0;
}

// False unless the sleeper is the server's. `by_task` is false in an interrupt.
GLOBAL wake_backend(__u64 sleeper, bool by_task) {
    struct wbt_backend* backend = backend_of((void*)sleeper, false);
    struct wbt_backend* waker = backend && by_task ? backend_of(bpf_get_current_task_btf(), true) : 0;
    if (!backend) return false;
    backend->awake = true;
    if (!waker) return true;
    if (backend->serves_others && !waker->serves_others) enter_client(waker);
    struct wbt_wakeup record = {.wait = backend->wait, .slept_at = backend->waiting_since};
    backend->wait = 0;
    if (record.wait && bpf_ktime_get_ns() - record.slept_at >= SHORTEST_SERVER_WAIT_NS)
        report_wakeup(sleeper, &backend->naming, &record);
    return true;
}

static __always_inline bool runs_server(struct task_struct* task) {
    return config.server.postmaster && task->mm->start_code == config.server.start_code;
}
