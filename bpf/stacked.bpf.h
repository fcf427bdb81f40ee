// Lets a bio that a worker of device mapper or md sends down find the bio that was sent to the device above.
#pragma once

#include "bpf/origin.bpf.h"

// RAID 5 sends down a page at a time, so an md device's writes are also filed under each stretch they touch.
#define STRETCH_SHIFT 9
#define MOST_STRETCHES 64

enum stacked_kind { STACKED_READ, STACKED_WRITE, STACKED_EMPTY, STACKED_STRETCH, STACKED_STRIPE };

struct stacked_key {
    __u64 at;  // the first sector, the number of a stretch, or the address of a stripe
    __u32 device;
    __u32 kind;
};

struct stacked_bio {
    struct wbt_tag tag;
    __u64 from, to;  // a stretch's sectors above, or a stripe's on the members
};

MAP(stacked_bios, BPF_MAP_TYPE_LRU_HASH, 16384, struct stacked_key, struct stacked_bio);

static __always_inline bool same_origin(const struct wbt_tag* a, const struct wbt_tag* b) {
    return a->origin.file == b->origin.file && a->origin.actor.pid == b->origin.actor.pid &&
           a->origin.actor.task == b->origin.actor.task && a->origin.reason == b->origin.reason &&
           a->origin.call == b->origin.call && a->work_function == b->work_function;
}

static __always_inline __u32 stacked_kind(__u32 flags, __u32 bytes) {
    return !bytes ? STACKED_EMPTY : flags & REQ_OP_WRITE ? STACKED_WRITE : STACKED_READ;
}

static __always_inline __u32 device_number(struct bio* bio) {
    const struct gendisk* disk = bio->bi_bdev->bd_disk;
    return disk->major << MINORBITS | disk->first_minor;
}

GLOBAL file_by_start(__u32 device, __u64 sector, __u32 kind, const struct wbt_tag* tag) {
    if (!tag) return 0;
    const struct stacked_key key = {sector, device, kind};
    const struct stacked_bio entry = {*tag};
    return bpf_map_update_elem(&stacked_bios, &key, &entry, BPF_ANY);
}

GLOBAL file_by_stretch(__u32 device, __u64 stretch, __u64 from, __u64 to, const struct wbt_tag* tag) {
    if (!tag) return 0;
    const struct stacked_key key = {stretch, device, STACKED_STRETCH};
    struct stacked_bio entry = {*tag, from, to};
    // A long write is many bios, and the one before may still wait in this stretch.
    const struct stacked_bio* before = bpf_map_lookup_elem(&stacked_bios, &key);
    if (before && before->to == from && same_origin(&before->tag, tag)) entry.from = before->from;
    return bpf_map_update_elem(&stacked_bios, &key, &entry, BPF_ANY);
}

GLOBAL file_by_stretches(__u32 device, __u64 from, __u64 to, const struct wbt_tag* tag) {
    for (__u32 step = 0; step < MOST_STRETCHES; step++) {
        const __u64 stretch = (from >> STRETCH_SHIFT) + step;
        if (stretch << STRETCH_SHIFT >= to) break;
        file_by_stretch(device, stretch, from, to, tag);
    }
    return 0;
}

// What is left of a bio that was split begins at `sector`.
static __always_inline void remember_rest(struct bio* bio, __u64 sector, const struct wbt_tag* tag) {
    file_by_start(device_number(bio), sector, stacked_kind(bio->bi_opf, bio->bi_iter.bi_size), tag);
}

static __always_inline void remember_stacked(struct bio* bio, const struct wbt_tag* tag) {
    const __u64 from = bio->bi_iter.bi_sector, sectors = bio->bi_iter.bi_size / 512;
    remember_rest(bio, from, tag);
    if (bio->bi_bdev->bd_disk->major == MD_MAJOR && sectors && (bio->bi_opf & REQ_OP_MASK) == REQ_OP_WRITE)
        file_by_stretches(device_number(bio), from, from + sectors, tag);
}

// The tag of the latest bio that brought this sector to the device above, or null.
static __always_inline const struct wbt_tag* tag_above(__u32 device, __u64 sector,
                                                       const struct bio_facts* bio) {
    struct stacked_key key = {sector, device, stacked_kind(bio->flags, bio->bytes)};
    const struct stacked_bio* found = bpf_map_lookup_elem(&stacked_bios, &key);
    if (key.kind == STACKED_WRITE && device >> MINORBITS == MD_MAJOR) {
        if (!sector) return 0;  // where RAID 5 says that all parity comes from
        key = (struct stacked_key){sector >> STRETCH_SHIFT, device, STACKED_STRETCH};
        const struct stacked_bio* around = bpf_map_lookup_elem(&stacked_bios, &key);
        if (around && around->from <= sector && sector < around->to) return &around->tag;
    }
    return found ? &found->tag : 0;
}

// Parity comes from no sector above. Its bio has the same private data as those of the stripe's data, and
// goes to the same sector of another member.
GLOBAL file_by_stripe(__u64 stripe, __u64 sector, const struct wbt_tag* tag) {
    if (!tag) return 0;
    const struct stacked_key key = {stripe, 0, STACKED_STRIPE};
    const struct stacked_bio entry = {*tag, sector};
    return bpf_map_update_elem(&stacked_bios, &key, &entry, BPF_ANY);
}

// For a bio that has completed, since parity may be sent before the data. Any other keeps its `own`.
static __always_inline const struct wbt_tag* tag_of_parity(struct bio* bio, __u64 sector,
                                                           const struct wbt_tag* own) {
    const struct stacked_key key = {(__u64)BPF_CORE_READ(bio, bi_private), 0, STACKED_STRIPE};
    const struct stacked_bio* data = bpf_map_lookup_elem(&stacked_bios, &key);
    return data && data->from == sector ? &data->tag : own;
}
