// Who a task is: its process by value, and its cgroup and thread by keys that user space has been told.
#pragma once

#include "bpf/backends.bpf.h"
#include "bpf/names.bpf.h"

static __always_inline void read_comm(struct task_struct* task, bool tracked, __u64* words) {
    const __u64* comm = (__u64*)task->comm;
    words[0] = tracked ? comm[0] : read_word((__u64)comm);
    words[1] = tracked ? comm[1] : read_word((__u64)comm + 8);
}

static __always_inline void name_process(struct task_struct* task, bool tracked, struct wbt_actor* actor) {
    struct task_struct* leader = FIELD(tracked, task, group_leader);
    read_comm(leader, tracked, actor->comm);
    actor->pid = shown_id(leader, tracked);
    actor->birth = birth_of(leader, tracked);
}

static __always_inline __u32 named_cgroup(struct task_struct* task, struct wbt_naming* naming) {
    const __u64 membership = bpf_core_field_exists(task->cgroups) ? (__u64)BPF_CORE_READ(task, cgroups) : 0;
    const __u32 epoch = name_epoch;
    if (naming->membership != membership || naming->cgroup_epoch != epoch) {
        struct kernfs_node* node = cgroup_node_of(task);
        naming->cgroup = node ? cgroup_key(node) : 0;
        naming->membership = membership;
        if (!node || name_cgroup(naming->cgroup, (__u64)node)) naming->cgroup_epoch = epoch;
    }
    return naming->cgroup;
}

static __always_inline __u32 named_thread(struct task_struct* task, bool tracked, struct wbt_naming* naming) {
    const __u64* comm = (__u64*)task->comm;
    __u64 hash = mix(FIELD(tracked, task, pid), FIELD(tracked, task, start_time));
    hash = mix(hash, tracked ? comm[0] : read_word((__u64)comm));
    const __u32 key = short_key(mix(hash, tracked ? comm[1] : read_word((__u64)comm + 8)));
    if (naming->task == key && naming->task_epoch == name_epoch) return key;
    struct wbt_task* record = bpf_ringbuf_reserve(&ring, sizeof *record, 0);
    if (!record) return 0;
    record->type = WBT_TASK;
    naming->task = record->key = key;
    naming->task_epoch = name_epoch;
    record->pid = shown_id(FIELD(tracked, task, group_leader), tracked);
    record->tid = shown_id(task, tracked);
    read_comm(task, tracked, record->name);
    bpf_ringbuf_submit(record, BPF_RB_NO_WAKEUP);
    return key;
}

// These two are functions of their own so that their variables are off the stack while a cgroup is named.
GLOBAL current_task_key(struct wbt_naming* naming) {
    struct task_struct* task = bpf_get_current_task_btf();
    struct wbt_backend* backend = backend_of(task, true);
    if (!backend) return naming && !(task->flags & PF_KTHREAD) ? named_thread(task, true, naming) : 0;
    read_session(backend);
    return send_session(backend);
}

GLOBAL sleeper_task_key(__u64 address, struct wbt_naming* naming) {
    struct task_struct* task = (void*)address;
    struct wbt_backend* backend = backend_of(task, false);
    if (backend) return send_session(backend);
    return naming && !(BPF_CORE_READ(task, flags) & PF_KTHREAD) ? named_thread(task, false, naming) : 0;
}

GLOBAL name_current(struct wbt_naming* naming, struct wbt_actor* actor) {
    struct task_struct* task = bpf_get_current_task_btf();
    if (!naming || !actor) return 0;
    name_process(task, true, actor);
    actor->cgroup = named_cgroup(task, naming);
    actor->task = current_task_key(naming);
    return 0;
}

GLOBAL name_sleeper(__u64 task, struct wbt_naming* naming, struct wbt_actor* actor) {
    if (!naming || !actor) return 0;
    name_process((void*)task, false, actor);
    actor->cgroup = named_cgroup((void*)task, naming);
    actor->task = sleeper_task_key(task, naming);
    return 0;
}

static __always_inline void current_actor(struct wbt_thread* thread, struct wbt_actor* actor) {
    if (thread) name_current(&thread->naming, actor);
}
