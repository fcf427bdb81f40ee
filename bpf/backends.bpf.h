// What a PostgreSQL server's process is doing, read from its own memory while it is the current task. So it
// takes no lock and no connection, and works while the server is stalled.
#pragma once

#include "bpf/state.bpf.h"

MAP(backends, BPF_MAP_TYPE_LRU_HASH, 8192, __u32, struct wbt_backend);
// By the server's own number for them: those that I/O workers may be reading for.
MAP(clients, BPF_MAP_TYPE_LRU_HASH, 8192, __u32, struct wbt_actor);

static const struct wbt_backend blank_backend;

static __always_inline __u64 read_user_word(__u64 address) {
    __u64 word = 0;
    bpf_probe_read_user(&word, sizeof word, (void*)address);
    return word;
}

static __always_inline __u32 read_user_int(__u64 address) {
    __u32 number = 0;
    bpf_probe_read_user(&number, sizeof number, (void*)address);
    return number;
}

static __always_inline __u32 birth_of(struct task_struct* task, bool tracked) {
    return FIELD(tracked, task, start_boottime) / 10000000;
}

// Null for any other task.
static __always_inline struct wbt_backend* backend_of(struct task_struct* task, bool tracked) {
    if (!config.server.postmaster) return 0;
    if ((tracked ? task->mm->start_code : BPF_CORE_READ(task, mm, start_code)) != config.server.start_code)
        return 0;
    const __u32 pid = shown_id(task, tracked);
    struct wbt_backend* backend = bpf_map_lookup_elem(&backends, &pid);
    if (backend && backend->birth == birth_of(task, tracked)) return backend;
    if (shown_id(FIELD(tracked, task, real_parent), tracked) != config.server.postmaster) return 0;
    bpf_map_update_elem(&backends, &pid, &blank_backend, BPF_ANY);
    backend = bpf_map_lookup_elem(&backends, &pid);
    if (!backend) return 0;
    backend->birth = birth_of(task, tracked);
    backend->session.task = (struct wbt_task){.type = WBT_TASK, .pid = pid, .tid = pid};
    return backend;
}

// The last word is cut at the text's end, since an earlier text's rest lies behind it.
static __always_inline __u64 hash_text(__u64 hash, const char* text, const __u64 room, long size) {
    for (long at = 0; at < room && at < size; at += 8) {
        const __u64 word = *(const __u64*)(text + at);
        hash = mix(hash, size - at < 8 ? word << 8 * (8 - (size - at)) : word);
    }
    return hash;
}

// A commit in the extended protocol, and autovacuum, have only what pg_stat_activity shows.
static __always_inline __u64 statement_address(void) {
    if (!config.server.statement) return 0;
    const __u64 running = read_user_word(config.server.statement);
    if (running || !config.server.status) return running;
    return read_user_word(read_user_word(config.server.status) + config.server.status_to_statement);
}

static __always_inline const struct wbt_actor* client_of_worker(void) {
    const __u64 request =
        read_user_word(read_user_word(config.server.context) + config.server.context_to_request);
    __u32 number = 0;
    if (bpf_probe_read_user(&number, sizeof number, (void*)request + config.server.request_to_owner))
        return 0;
    return bpf_map_lookup_elem(&clients, &number);
}

// Brings the current task's session up to date.
GLOBAL read_session(struct wbt_backend* backend) {
    if (!config.server.postmaster || !backend || backend->being_read) return 0;
    backend->being_read = true;
    barrier();
    struct wbt_session* session = &backend->session;
    backend->serves_others =
        config.server.context && read_user_int(config.server.type) == config.server.worker_type;
    const struct wbt_actor* client = backend->serves_others ? client_of_worker() : 0;
    session->client = *(client ?: &blank_backend.session.client);
    __u64 hash = mix(mix(session->task.pid, backend->birth), session->client.task);
    long size = bpf_probe_read_user_str(session->application, sizeof session->application,
                                        (void*)read_user_word(config.server.application));
    hash = hash_text(hash, session->application, sizeof session->application, size);
    size = bpf_probe_read_user_str(session->statement, sizeof session->statement, (void*)statement_address());
    backend->statement_size = size > 0 ? size : 0;
    const __u32 key = short_key(hash_text(hash, session->statement, sizeof session->statement, size));
    if (key != session->task.key) {
        struct task_struct* task = bpf_get_current_task_btf();
        bpf_probe_read_user_str(session->title, sizeof session->title, (void*)task->mm->arg_start);
        session->task.name[0] = ((__u64*)task->comm)[0];
        session->task.name[1] = ((__u64*)task->comm)[1];
        session->task.key = key;
    }
    barrier();
    backend->being_read = false;
    return 0;
}

// Returns the key of the session as it was last read.
GLOBAL send_session(struct wbt_backend* backend) {
    if (!backend || backend->being_read) return 0;
    const __u32 key = backend->session.task.key, epoch = name_epoch;
    __u64 size = backend->statement_size;
    barrier_var(size);
    if (!key || size > WBT_STATEMENT_SIZE || (backend->sent_key == key && backend->sent_epoch == epoch))
        return key;
    if (!emit(&backend->session, __builtin_offsetof(struct wbt_session, statement) + size)) return 0;
    backend->sent_key = key;
    backend->sent_epoch = epoch;
    return key;
}
