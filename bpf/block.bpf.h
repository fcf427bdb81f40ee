// Tags each bio with its origin when it is queued, and reports each request when it completes.
#pragma once

#include "bpf/origin.bpf.h"
#include "bpf/stacked.bpf.h"
#include "bpf/traffic.bpf.h"

#define MOST_BIOS_IN_REQUEST 256
#define SAME_DIRECT_IO_NS 500000
#define FLUSH_PASSED_ON_NS 1000000000

struct bio_state {
    struct wbt_tag tag;
    __u64 bound_for;      // the spot that a remap has sent it to, until it is queued there
    __u64 member_sector;  // where a stacking driver sent it, within the partition
    bool is_sample;       // of the small ones that are only counted
    bool is_marked;       // in marked_bios
    __u8 padding[6];
};

// CPUs write and read one of these at the same time, and a tracing program can take no lock.
struct sealed_tag {
    struct wbt_tag tag;
    __u64 seal;  // a copy that mixes two tags does not match it
};

struct completion_state {
    struct wbt_request record;
    struct sealed_tag asker;
    __u32 untagged_bytes;  // these three are of the request in hand, while requests are counted
    bool counting, has_sample;
    bool origin_sent;  // user space has what follows record.tag.queued_at
    __u8 padding[1];
};

// The kernel recycles bios and requests at once, so entries are reused in place and never deleted.
MAP(bios, BPF_MAP_TYPE_LRU_HASH, 32768, __u64, struct bio_state);
MAP(issued, BPF_MAP_TYPE_LRU_HASH, 16384, __u64, struct wbt_issued);
// A program never interrupts itself on one CPU, so each of these is safe for one program alone.
MAP(completing, BPF_MAP_TYPE_PERCPU_ARRAY, 1, __u32, struct completion_state);
// Not on the stack: tagging a bio takes nearly all of the 512 bytes that 6.1 allows.
MAP(retagging, BPF_MAP_TYPE_PERCPU_ARRAY, 1, __u32, struct wbt_tag);

// A flush request has no bio. It is put down to the latest bio that asked for one.
static struct sealed_tag flush_askers[WBT_MAX_DISKS];

static const struct bio_state blank_bio;

static __always_inline __u64 seal_of(const struct wbt_tag* tag) {
    __u64 seal = 0;
#pragma unroll
    for (__u32 word = 0; word < sizeof *tag / 8; word++) {
        seal = (seal ^ ((const __u64*)tag)[word]) * 0x9e3779b97f4a7c15;
        seal ^= seal >> 29;
    }
    return seal;
}

// How many bios may have a tag, by a hash of their address. It spares the others a search at rest.
static __u32 marked_bios[4096];

// It takes the bio's distance from the table: the verifier lets two pointers make a number without a helper.
static __always_inline __u32* marks_at(__u64 distance) {
    barrier_var(distance);
    return &marked_bios[distance * 0x9e3779b97f4a7c15 >> 52];
}

static __always_inline void mark_bio(void* bio, struct bio_state* state, bool marked) {
    if (!config.may_rest || state->is_marked == marked) return;
    state->is_marked = marked;
    __sync_fetch_and_add(marks_at(address_of(bio) - address_of(marked_bios)), marked ? 1 : -1);
}

// For a bio that is about to be tagged.
static __always_inline struct bio_state* bio_state_of(void* bio) {
    struct bio_state* state = bpf_map_lookup_elem(&bios, &bio);
    if (!state) {
        bpf_map_update_elem(&bios, &bio, &blank_bio, BPF_ANY);
        state = bpf_map_lookup_elem(&bios, &bio);
    }
    if (state) mark_bio(bio, state, true);
    return state;
}

// The key is a copy: older verifiers forget the type of a pointer that a helper has read.
static __always_inline struct wbt_issued* issue_of(void* request) {
    return bpf_map_lookup_elem(&issued, &request);
}

// A sector of a traced device, as one word that is never 0.
static __always_inline __u64 spot(int device, __u64 sector) {
    return sector << 8 | (device + 1);
}

// A bio's or a request's flags, with a zone append as the write that it is. Its number has changed, and
// 5.15 has it in an enum of another name.
static __always_inline __u32 plain_flags(__u32 flags) {
    const __u32 append = bpf_core_enum_value_exists(enum req_op, REQ_OP_ZONE_APPEND)
                             ? bpf_core_enum_value(enum req_op, REQ_OP_ZONE_APPEND)
                             : 13;
    return (flags & REQ_OP_MASK) == append ? (flags & ~REQ_OP_MASK) | REQ_OP_WRITE : flags;
}

static __always_inline void set_flush_asker(__u32 disk, const struct wbt_tag* tag) {
    struct sealed_tag* asker = &flush_askers[disk & (WBT_MAX_DISKS - 1)];
    asker->seal = seal_of(tag);
    asker->tag = *tag;
}

GLOBAL expect_flushes(__u32 disks, const struct wbt_tag* tag) {
    if (!tag) return 0;
    struct wbt_tag presumed = *tag;
    presumed.origin.inferred = true;
    for (__u32 disk = 0; disk < config.disk_count; disk++) {
        if (disks >> disk & 1) set_flush_asker(disk, &presumed);
    }
    return 0;
}

// dm-thin and md can answer a flush with their worker's own, which is put down to who has just asked above.
static __always_inline void note_flush_asker(struct bio* bio, int device, const struct wbt_tag* tag) {
    if (!(bio->bi_opf & (REQ_PREFLUSH | REQ_FUA))) return;
    if (device >= config.disk_count) {
        if (tag->origin.reason) expect_flushes(disks_of_device(device), tag);
        return;
    }
    const __u64 asked_at = flush_askers[device & (WBT_MAX_DISKS - 1)].tag.queued_at;
    if (tag->origin.reason || !any_stacked() || tag->queued_at - asked_at > FLUSH_PASSED_ON_NS)
        set_flush_asker(device, tag);
}

static __always_inline void read_bio(struct bio* bio, int device, bool is_sample, struct bio_facts* facts) {
    *facts = (struct bio_facts){.private_data = private_data_of(bio),
                                .sector = bio->bi_iter.bi_sector - bio->bi_bdev->bd_start_sect,
                                .flags = plain_flags(bio->bi_opf),
                                .bytes = bio->bi_iter.bi_size,
                                .disks = disks_of_device(device),
                                .is_clone = bio->bi_vcnt == 0};
    if (is_sample) facts->bytes = weight_of_chosen(facts->bytes);
    if (facts->bytes && (facts->flags & REQ_OP_MASK) <= REQ_OP_WRITE) {
        facts->page = read_word((__u64)BPF_CORE_READ(bio, bi_io_vec) +
                                (__u64)bio->bi_iter.bi_idx * bpf_core_type_size(struct bio_vec));
    }
}

// The bio shows where the task is working: on a victim's file, or at least on these disks.
static __always_inline void touch_by_bio(struct wbt_thread* thread, const struct activity* activity,
                                         const struct bio_facts* bio, struct bio* kernel_bio) {
    if (activity->file || (thread->touch_signature == activity->signature && thread->touched.file)) return;
    struct page_facts page = {};
    struct located found = {.place.disks = bio->disks};
    if (activity->call != WBT_CALL_NONE && !(bio->flags & REQ_META)) {
        inspect_page(bio->page, &page);
        if (locate(page.inode, &found)) name_located(&found);
    } else if (activity->call != WBT_CALL_NONE) {
        // Metadata belongs to no file, but its device names the file system.
        found.place.victim = victim_at((__u64)BPF_CORE_READ(kernel_bio, bi_bdev)) >= 0;
    }
    remember_touch(thread, activity, &found.place);
}

static __always_inline bool is_device_cache(__u64 page) {
    struct page_facts facts = {};
    inspect_page(page, &facts);
    return facts.is_block_device;
}

// True when the submitter is a kernel thread that works for nobody we know of.
GLOBAL tag_bio(const struct bio_facts* bio, __u64 address, struct wbt_tag* tag) {
    struct task_struct* task = bpf_get_current_task_btf();
    if (!bio || !tag) return false;
    *tag = (struct wbt_tag){.queued_at = bpf_ktime_get_ns()};
    struct wbt_thread* thread = find_or_add_thread(task);
    if (!thread) return false;
    struct activity activity = {};
    current_activity(&activity, false);
    bio_origin(thread, &activity, bio, &tag->origin);
    const bool may_be_direct = tag->origin.reason == WBT_DIRECT_WRITE || tag->origin.reason == WBT_READ;
    if (may_be_direct && activity.call != WBT_CALL_NONE && !(bio->flags & REQ_META)) {
        const __u64 file = file_behind(bio->private_data);
        if (file && file == direct_file(&activity, bio)) {
            thread->direct_origin = tag->origin;
            thread->direct_file = file;
            thread->direct_flags = bio->flags;
            thread->direct_at = tag->queued_at;
        }
    }
    struct bio* kernel_bio = (void*)address;
    touch_by_bio(thread, &activity, bio, kernel_bio);

    const bool in_role = has_role(thread, &activity);
    // jbd2 reports its own commits. Its other writes look like XFS's log, but come from the page cache.
    if (tag->origin.reason == WBT_JOURNAL_COMMIT && is_log_write(bio) && !bio->is_clone && !in_role &&
        (bio->flags & (REQ_FUA | REQ_PREFLUSH) || bio->sector == 128 || !is_device_cache(bio->page))) {
        struct wbt_commit commit = {WBT_COMMIT, {}, tag->queued_at, tag->queued_at, bio->disks};
        emit(&commit, sizeof commit);
    }
    if (activity.call != WBT_CALL_NONE || in_role) return false;
    if (activity.work_function && bpf_core_field_exists(kernel_bio->bi_blkg)) {
        struct kernfs_node* node = BPF_CORE_READ(kernel_bio, bi_blkg, blkcg, css.cgroup, kn);
        tag->work_function = activity.work_function;
        tag->io_cgroup = cgroup_key(node);
        if (node) name_cgroup(tag->io_cgroup, (__u64)node);
    }
    return true;
}

// Direct I/O comes fastest, and nearly each bio is like the one before. False for any other.
static __always_inline bool tag_like_last(struct bio* bio, struct wbt_tag* tag) {
    const struct wbt_thread* thread = find_thread(bpf_get_current_task_btf());
    if (!thread || !thread->direct_at || bio->bi_opf != thread->direct_flags) return false;
    const __u64 now = bpf_ktime_get_ns();
    if (now - thread->direct_at > SAME_DIRECT_IO_NS) return false;
    if (file_behind(private_data_of(bio)) != thread->direct_file) return false;
    *tag = (struct wbt_tag){now, thread->direct_origin};
    return true;
}

static __always_inline void tag_queued(struct bio* bio, int device, bool remapped, struct bio_state* state) {
    struct wbt_tag* tag = &state->tag;
    struct bio_facts facts;
    if (!remapped) {
        if (tag_like_last(bio, tag)) return;
        read_bio(bio, device, state->is_sample, &facts);
        tag_bio(&facts, address_of(bio), tag);
    } else if (bpf_get_current_task_btf()->flags & PF_WQ_WORKER) {
        // Keep the origin, but learn whether this worker releases throttled bios.
        const __u32 zero = 0;
        struct wbt_tag* late = bpf_map_lookup_elem(&retagging, &zero);
        read_bio(bio, device, state->is_sample, &facts);
        facts.is_clone = true;
        if (late && tag_bio(&facts, address_of(bio), late)) {
            late->origin = tag->origin;
            *tag = *late;
        }
    }
}

static __always_inline bool is_read_or_direct(__u32 flags) {
    return (flags & REQ_OP_MASK) == REQ_OP_READ || (flags & (REQ_IDLE | REQ_META)) == REQ_IDLE;
}

// Null unless the bio is on a traced device, and is to be tagged.
static __always_inline struct bio_state* admit_bio(struct bio* bio, int* device) {
    struct sampler* sampler = is_sampling() ? sampler_of(SAMPLER_OF_BIOS) : 0;
    const __u32 flags = bio->bi_opf, bytes = bio->bi_iter.bi_size;
    // A kernel thread sends those of a process only when a cgroup's limit has held them back.
    const bool is_sampled = sampler && bytes < LARGE_BYTES &&
                            (is_read_or_direct(flags) ? !(bpf_get_current_task_btf()->flags & PF_WQ_WORKER)
                                                      : !extends_burst(sampler));
    const bool is_wanted = !is_sampled || is_chosen(sampler, bytes);
    if (!is_wanted && !(flags & (REQ_PREFLUSH | REQ_FUA))) return 0;
    *device = device_of(bio->bi_bdev->bd_disk);
    if (*device < 0) return 0;
    // Its flush must not be put down to an earlier asker.
    if (!is_wanted && *device < config.disk_count) flush_askers[*device & (WBT_MAX_DISKS - 1)].seal = 0;
    struct bio_state* state = is_wanted ? bio_state_of(bio) : 0;
    if (state) state->is_sample = is_sampled;
    return state;
}

// A remap runs in the submitter even where the bio is later queued by a worker: beneath md, and on a
// partition under a cgroup's limit.
SEC("tp_btf/block_bio_remap")
int on_remap(__u64* args) {
    struct bio* bio = (void*)args[0];
    int device = -1;
    struct bio_state* state = admit_bio(bio, &device);
    if (!state) return 0;
    const bool remapped_again = state->bound_for == spot(device, args[2]);
    state->bound_for = spot(device, bio->bi_iter.bi_sector);
    if (!remapped_again && !tag_like_last(bio, &state->tag)) {
        struct bio_facts facts;
        read_bio(bio, device, state->is_sample, &facts);
        state->member_sector = bio->bi_iter.bi_sector;
        // What a stacking driver sends down is never new data, though dm-crypt's bios are no clones.
        const struct wbt_tag* inherited = tag_above(args[1], args[2], &facts);
        if (inherited && !facts.is_clone && (__u32)args[1] >> MINORBITS == MD_MAJOR &&
            facts.flags & REQ_OP_WRITE)
            file_by_stripe(facts.private_data, state->member_sector, inherited);
        if (inherited) facts.is_clone = true;
        if (tag_bio(&facts, address_of(bio), &state->tag) && inherited) state->tag = *inherited;
    }
    // A bio is queued only once, so one that is handed on as it is, as by NVMe multipath, shows no more.
    note_flush_asker(bio, device, &state->tag);
    return 0;
}

SEC("tp_btf/block_bio_queue")
int on_queue(__u64* args) {
    struct bio* bio = (void*)args[0];
    int device = -1;
    struct bio_state* state = admit_bio(bio, &device);
    if (!state) return 0;
    const __u64 sector = bio->bi_iter.bi_sector;
    const bool remapped = state->bound_for == spot(device, sector);
    state->bound_for = 0;
    tag_queued(bio, device, remapped, state);
    note_flush_asker(bio, device, &state->tag);
    if (device >= config.disk_count) remember_stacked(bio, &state->tag);
    return 0;
}

// Neither piece of a split is queued again. The front is a new bio whose parent is the rest; device
// mapper instead trims the bio, and passes the rest.
SEC("tp_btf/block_split")
int on_split(__u64* args) {
    struct bio* piece = (void*)args[0];
    const int device = device_of(piece->bi_bdev->bd_disk);
    struct bio_state* state = device >= 0 ? bio_state_of(piece) : 0;
    if (!state) return 0;
    void* parent_bio = BPF_CORE_READ(piece, bi_private);
    const struct bio_state* parent = bpf_map_lookup_elem(&bios, &parent_bio);
    if (parent) *state = (struct bio_state){parent->tag, .is_marked = state->is_marked};
    if (device < config.disk_count) return 0;
    remember_rest(piece, piece->bi_iter.bi_sector + (parent ? piece->bi_iter.bi_size / 512 : 0), &state->tag);
    return 0;
}

// The request's disk, or -1 when it is not traced or the request is a driver's own.
static __always_inline int classify_request(struct request* request, __u16* operation) {
    switch (plain_flags(request->cmd_flags) & REQ_OP_MASK) {
        case REQ_OP_READ:
            *operation = WBT_OP_READ;
            break;
        case REQ_OP_FLUSH:
            *operation = WBT_OP_FLUSH;
            break;
        case REQ_OP_DISCARD:
            *operation = WBT_OP_DISCARD;
            break;
        case REQ_OP_WRITE:
        case REQ_OP_WRITE_ZEROES:
            *operation = WBT_OP_WRITE;
            break;
        default:
            return -1;
    }
    const int device = device_of(disk_of_request(request));
    return device < (int)config.disk_count ? device : -1;
}

// The request is in use again, so it did complete. It is counted, but claims no time and no origin.
static __always_inline void repair_completion(const struct wbt_issued* missed, __u64 now) {
    struct wbt_request record = {.type = WBT_REQUEST,
                                 .operation = missed->operation,
                                 .disk = missed->disk,
                                 .cpu = WBT_NO_CPU,
                                 .time = now,
                                 .bytes = missed->bytes};
    __sync_fetch_and_add(&repaired_skips, 1);
    emit(&record, sizeof record);
}

SEC("tp_btf/block_rq_issue")
int on_issue(__u64* args) {
    if (!is_awake()) return 0;
    struct request* request = (void*)args[0];
    struct wbt_issued now = {};
    const int disk = classify_request(request, &now.operation);
    if (disk < 0) return 0;
    now.at = bpf_ktime_get_ns();
    now.disk = disk;
    now.bytes = request->__data_len;
    struct wbt_issued* entry = issue_of(request);
    if (!entry) {
        bpf_map_update_elem(&issued, &request, &now, BPF_ANY);
        return 0;
    }
    if (entry->at) repair_completion(entry, now.at);
    *entry = now;
    return 0;
}

SEC("tp_btf/block_rq_requeue")
int on_requeue(__u64* args) {
    if (!is_awake()) return 0;
    struct wbt_issued* entry = issue_of((void*)args[0]);
    if (entry) entry->at = 0;
    return 0;
}

struct bio_walk {
    __u64 bio;
    __u64 bytes_left;
};

static __always_inline void set_tag(struct completion_state* state, const struct wbt_tag* tag) {
    const __u64* old = (__u64*)&state->record.tag;
    __u64 changed = 0;
#pragma unroll
    for (__u32 word = 1; word < sizeof *tag / 8; word++) changed |= old[word] ^ ((__u64*)tag)[word];
    state->record.tag.queued_at = tag->queued_at;
    if (!changed) return;
    state->record.tag = *tag;
    state->origin_sent = false;
}

static __always_inline void send_request(struct completion_state* state) {
    if (state->origin_sent) {
        emit(&state->record, __builtin_offsetof(struct wbt_request, tag.origin));
    } else {
        state->record.cpu = bpf_get_smp_processor_id();
        state->origin_sent = emit(&state->record, sizeof state->record);
    }
}

// Adds `bytes` of a bio to the record, first sending it as a piece if the origin changes.
static __always_inline void take_bio(struct completion_state* completion, void* bio, __u64 bytes,
                                     bool whole) {
    struct wbt_request* record = &completion->record;
    struct bio_state* state = bpf_map_lookup_elem(&bios, &bio);
    const struct wbt_tag* tag = state && state->tag.queued_at ? &state->tag : &blank_bio.tag;
    if (config.may_rest && completion->counting) {
        if (!tag->queued_at) {
            completion->untagged_bytes += bytes;
            return;
        }
        completion->has_sample |= state && state->is_sample;
    }
    if (any_stacked() && state && !tag->origin.reason) tag = tag_of_parity(bio, state->member_sector, tag);
    if (record->bytes && !same_origin(&record->tag, tag)) {
        record->more = true;
        send_request(completion);
        record->bytes = 0;
    }
    if (!record->bytes) set_tag(completion, tag);
    // A tag must never pass to the next bio at this address.
    if (state && whole) {
        state->tag.queued_at = 0;
        mark_bio(bio, state, false);
    }
    record->bytes += bytes;
}

// False at the end.
GLOBAL take_next_bio(struct completion_state* completion, struct bio_walk* walk) {
    if (!completion || !walk) return false;
    struct bio* bio = (void*)walk->bio;
    const __u64 size = BPF_CORE_READ(bio, bi_iter.bi_size);
    const __u64 done = size < walk->bytes_left ? size : walk->bytes_left;
    take_bio(completion, bio, done, done == size);
    walk->bytes_left -= done;
    walk->bio = walk->bytes_left ? (__u64)BPF_CORE_READ(bio, bi_next) : 0;
    return walk->bio != 0;
}

static __always_inline void take_bios(struct completion_state* completion, struct request* request,
                                      __u32 bytes) {
    // Fast disks get one bio a request, and that one can be read without a helper.
    if (request->bio->bi_iter.bi_size == bytes) return take_bio(completion, request->bio, bytes, true);
    struct bio_walk walk = {(__u64)BPF_CORE_READ(request, bio), bytes};
    for (int taken = 1; take_next_bio(completion, &walk) && taken < MOST_BIOS_IN_REQUEST; taken++) continue;
    completion->record.bytes += walk.bytes_left;
}

// A disk may decline to discard or to write zeroes, and the kernel then does without. 5.15 passes an errno.
static __always_inline bool is_declined(struct request* request, __u8 status) {
    const __u32 operation = request->cmd_flags & REQ_OP_MASK;
    return (operation == REQ_OP_DISCARD || operation == REQ_OP_WRITE_ZEROES) &&
           (status == BLK_STS_NOTSUPP || status == (__u8)-EOPNOTSUPP);
}

static __always_inline void set_tag_of_flush(struct completion_state* completion, int disk) {
    struct sealed_tag* asker = &completion->asker;
    *asker = flush_askers[disk & (WBT_MAX_DISKS - 1)];
    barrier();  // so that the copy is what is checked and used
    set_tag(completion, seal_of(&asker->tag) == asker->seal ? &asker->tag : &blank_bio.tag);
}

static __always_inline bool is_surely_untagged(struct request* request, __u32 bytes) {
    return request->bio->bi_iter.bi_size == bytes && !*marks_at((__u64)request->bio - (__u64)marked_bios);
}

SEC("tp_btf/block_rq_complete")
int on_complete(__u64* args) {
    struct request* request = (void*)args[0];
    const __u32 bytes = args[2];
    __u16 operation = 0;
    const int disk = classify_request(request, &operation);
    // The flush machinery completes a request once more, empty, though the disk never saw that.
    if (disk < 0 || (!bytes && operation != WBT_OP_FLUSH)) return 0;
    if (is_sampling() && operation != WBT_OP_FLUSH && !(__u8)args[1] && is_surely_untagged(request, bytes) &&
        count_untimed(disk, operation, bytes, request->start_time_ns))
        return 0;
    const __u32 zero = 0;
    struct completion_state* completion = bpf_map_lookup_elem(&completing, &zero);
    if (!completion) return 0;
    struct wbt_request* record = &completion->record;
    record->type = WBT_REQUEST;
    record->operation = operation;
    record->disk = disk;
    record->fua = (request->cmd_flags & REQ_FUA) != 0;
    record->failed = (__u8)args[1] != 0 && !is_declined(request, args[1]);
    record->time = bpf_ktime_get_ns();
    record->bytes = 0;
    struct wbt_traffic* traffic = gauge_completion(disk, request->start_time_ns, record->time);
    const bool counting = traffic && is_sampling() && !record->failed;
    record->counted = completion->counting = counting;
    completion->untagged_bytes = completion->has_sample = 0;
    struct wbt_issued* entry = is_awake() ? issue_of(request) : 0;
    record->issued_at = entry && entry->at ? entry->at : request->start_time_ns;
    if (entry && bytes >= request->__data_len) entry->at = 0;

    if (operation != WBT_OP_FLUSH) take_bios(completion, request, bytes);
    if (traffic && counting &&
        !count_request(traffic, record, completion->untagged_bytes, completion->has_sample))
        return 0;
    if (operation == WBT_OP_FLUSH) set_tag_of_flush(completion, disk);
    if (config.may_rest) note_sent(record);
    record->more = false;
    send_request(completion);
    return 0;
}
