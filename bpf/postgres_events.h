// What the programs on PostgreSQL's own probes send to user space.
#pragma once

#include <linux/types.h>

enum postgres_probe {
    POSTGRES_CHECKPOINT_START,  // value: the checkpoint's flags
    POSTGRES_WRITE_START,       // value: the same; a restartpoint's first probe
    POSTGRES_ALREADY_WRITING,   // a checkpoint that began before the probes were attached wrote a buffer
    POSTGRES_SYNC_START,
    POSTGRES_SYNC_DONE,  // value: buffers written; a restartpoint's last probe
    POSTGRES_CHECKPOINT_DONE,
    POSTGRES_LOCK_WAIT,  // value: where the lock's name lies in the process
};

struct postgres_event {
    __u64 time_ns;
    __u64 duration_ns;
    __u64 value;
    __u32 pid;
    __u32 probe;
};
