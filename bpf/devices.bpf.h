// The filter: which disks and file systems are traced.
#pragma once

#include "bpf/state.bpf.h"

// A file system's hooks pass its own structures, whose types may be in a module. They are recognised
// by address instead, which we learn from the first inode that we see.
struct known_addresses {
    __u64 superblock, private_data, backing_device, block_device;
};
static struct known_addresses victim_addresses[WBT_MAX_FILE_SYSTEMS];

// These give an index into the configuration, or -1.
GLOBAL device_named(__u64 first, __u64 second) {
    for (__u32 index = 0; index < config.device_count; index++) {
        if (config.devices[index].name[0] == first && config.devices[index].name[1] == second) return index;
    }
    return -1;
}

GLOBAL file_system_of(__u64 superblock) {
    struct super_block* sb = (void*)superblock;
    const __u32 device = BPF_CORE_READ(sb, s_dev);
    for (__u32 index = 0; index < config.file_system_count; index++) {
        if (config.file_systems[index].device != device) continue;
        if (index < config.victim_count && victim_addresses[index].superblock != superblock) {
            victim_addresses[index] =
                (struct known_addresses){superblock, (__u64)BPF_CORE_READ(sb, s_fs_info),
                                         (__u64)BPF_CORE_READ(sb, s_bdi), (__u64)BPF_CORE_READ(sb, s_bdev)};
        }
        return index;
    }
    return -1;
}

GLOBAL victim_at(__u64 address) {
    for (__u32 index = 0; address && index < config.victim_count; index++) {
        const struct known_addresses* known = &victim_addresses[index];
        if (address == known->private_data || address == known->backing_device ||
            address == known->block_device ||
            address - known->superblock < bpf_core_type_size(struct super_block)) {
            return index;
        }
    }
    return -1;
}

// Disks go by name, because the paths of a multipath NVMe namespace have no device number.
static __always_inline int device_of(struct gendisk* disk) {
    const __u64* name = (__u64*)disk->disk_name;
    // Most runs trace one disk, and this spares its requests a call.
    if (name[0] == config.devices[0].name[0] && name[1] == config.devices[0].name[1]) return 0;
    return device_named(name[0], name[1]);
}

static __always_inline bool is_victim(int file_system) {
    return file_system >= 0 && file_system < config.victim_count;
}

static __always_inline __u32 disks_of_file_system(int file_system) {
    return config.file_systems[file_system & (WBT_MAX_FILE_SYSTEMS - 1)].disks;
}

static __always_inline __u32 disks_of_device(__u64 device) {
    barrier_var(device);
    return device < WBT_MAX_DISKS + WBT_MAX_STACKED ? config.devices[device].disks : 0;
}

// Also true of a file system that was mounted after the start, or in another mount namespace.
GLOBAL shares_traced_disk(__u64 superblock) {
    if (file_system_of(superblock) >= 0) return true;
    struct gendisk* disk = BPF_CORE_READ((struct super_block*)superblock, s_bdev, bd_disk);
    __u64 name[2] = {};
    return disk && !bpf_core_read(name, sizeof name, &disk->disk_name) && device_named(name[0], name[1]) >= 0;
}
