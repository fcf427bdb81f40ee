// Paths of files and cgroups. Each is sent once, while it still exists; records then carry its key.
#pragma once

#include "bpf/state.bpf.h"

#define DEEPEST_PATH 64
#define SHORT_PATH 256
#define LONG_PATH 4096

struct file_state {
    __u64 identity;  // inode addresses are reused
    __u64 name;
    __u32 named_epoch;
    __u32 dirty_pages;
    struct wbt_actor dirtier;  // of most of the dirty pages, by majority vote
    __u32 dirtier_lead;
    __u32 rival_pages;
    struct wbt_origin last_flush;  // for bios that reach the disk from an anonymous worker
    struct wbt_actor last_direct_user;
    __s64 synced_size;
    bool written_directly;  // since its last sync
    __u8 padding[7];
};

MAP(files, BPF_MAP_TYPE_LRU_HASH, 32768, __u64, struct file_state);
MAP(named_cgroups, BPF_MAP_TYPE_LRU_HASH, 1024, __u64, __u32);

static const struct file_state blank_file;

struct path_step {
    __u64 node;
    __u64 name;
};

// Moves up from a dentry, or from a cgroup's node if `device` is 0. False at the root.
GLOBAL step_up(struct path_step* step, __u32 device) {
    if (!step) return false;
    struct dentry* dentry = (void*)step->node;
    struct kernfs_node* node = (void*)step->node;
    const __u64 parent = device ? (__u64)BPF_CORE_READ(dentry, d_parent) : (__u64)kernfs_parent(node);
    step->name = device ? (__u64)BPF_CORE_READ(dentry, d_name.name) : (__u64)BPF_CORE_READ(node, name);
    const bool moved = parent && parent != step->node;
    step->node = parent;
    return moved;
}

enum { PATH_SENT, PATH_LOST, PATH_TOO_LONG };

static __always_inline int send_path_within(const __u64 room, __u64 key, __u64 leaf, __u32 device) {
    struct wbt_name* record = bpf_ringbuf_reserve(&ring, sizeof *record + room + WBT_COMPONENT_SIZE, 0);
    if (!record) {
        count_loss(WBT_LOST_RING_FULL);
        return PATH_LOST;
    }
    *record = (struct wbt_name){.type = WBT_NAME, .device = device, .key = key};
    // The length lives in the record, where the verifier does not track it through the loop.
    volatile __u16* length = &record->length;
    struct path_step step = {leaf};
    for (int depth = 0; depth < DEEPEST_PATH; depth++) {
        if (!step_up(&step, device)) {
            record->whole = true;
            break;
        }
        __u64 used = *length;
        barrier_var(used);
        if (used >= room) break;
        const long size =
            bpf_probe_read_kernel_str((char*)(record + 1) + used, WBT_COMPONENT_SIZE, (void*)step.name);
        if (size <= 0) break;
        *length += size;
    }
    if (!record->whole && room < LONG_PATH) {
        bpf_ringbuf_discard(record, BPF_RB_NO_WAKEUP);
        return PATH_TOO_LONG;
    }
    bpf_ringbuf_submit(record, BPF_RB_NO_WAKEUP);
    return PATH_SENT;
}

GLOBAL send_path(__u64 key, __u64 leaf, __u32 device) {
    const int outcome = send_path_within(SHORT_PATH, key, leaf, device);
    return (outcome == PATH_TOO_LONG ? send_path_within(LONG_PATH, key, leaf, device) : outcome) == PATH_SENT;
}

static __always_inline __u64 identity_of(struct inode* inode) {
    return mix(BPF_CORE_READ(inode, i_ino) + ((__u64)BPF_CORE_READ(inode, i_generation) << 32), (__u64)inode);
}

static __always_inline struct file_state* file_state_of(struct inode* inode) {
    const __u64 identity = identity_of(inode);
    struct file_state* file = bpf_map_lookup_elem(&files, &inode);
    if (file && file->identity == identity) return file;
    bpf_map_update_elem(&files, &inode, &blank_file, BPF_ANY);
    file = bpf_map_lookup_elem(&files, &inode);
    if (file) file->identity = identity;
    return file;
}

// Changes when the file or a directory above it is renamed: a dentry's hash covers its name and its parent.
GLOBAL hash_path(__u64 leaf) {
    struct dentry* dentry = (void*)leaf;
    __u64 hash = 0;
    for (int depth = 0; depth < DEEPEST_PATH; depth++) {
        struct dentry* parent = BPF_CORE_READ(dentry, d_parent);
        if (parent == dentry) break;
        hash = mix(hash, BPF_CORE_READ(dentry, d_name.hash_len));
        dentry = parent;
    }
    return hash;
}

// A key keeps its meaning, so a file gets a new one with each new path, and with each epoch, in which its
// file system may be mounted elsewhere.
static __always_inline __u64 name_file(struct file_state* file, struct inode* inode) {
    struct dentry* dentry = first_alias(inode);
    if (!dentry) return file->name;
    const __u32 epoch = name_epoch;
    const __u64 key = mix(file->identity, (__u64)epoch << 32 | (__u32)hash_path((__u64)dentry));
    if (file->name != key || file->named_epoch != epoch) {
        if (send_path(key, (__u64)dentry, BPF_CORE_READ(inode, i_sb, s_dev))) file->named_epoch = epoch;
        file->name = key;
    }
    return key;
}

static __always_inline __u32 cgroup_key(struct kernfs_node* node) {
    return short_key(mix(BPF_CORE_READ(node, id), (__u64)node));
}

GLOBAL name_cgroup(__u64 key, __u64 node) {
    const __u32 epoch = name_epoch;
    const __u32* named = bpf_map_lookup_elem(&named_cgroups, &key);
    if (named && *named == epoch) return true;
    return send_path(key, node, 0) && !bpf_map_update_elem(&named_cgroups, &key, &epoch, BPF_ANY);
}

// Its cgroup in the unified hierarchy, or, where that is the root, the one that limits its I/O.
static __always_inline struct kernfs_node* cgroup_node_of(struct task_struct* task) {
    if (!bpf_core_field_exists(task->cgroups)) return 0;
    struct css_set* set = BPF_CORE_READ(task, cgroups);
    if (BPF_CORE_READ(set, dfl_cgrp, level) > 0 ||
        !bpf_core_enum_value_exists(enum cgroup_subsys_id, io_cgrp_id)) {
        return (void*)BPF_CORE_READ(set, dfl_cgrp, kn);
    }
    struct cgroup_subsys_state* state =
        (void*)read_word((__u64)set + OFFSET_OF(struct css_set, subsys) +
                         8 * bpf_core_enum_value(enum cgroup_subsys_id, io_cgrp_id));
    return BPF_CORE_READ(state, cgroup, kn);
}
