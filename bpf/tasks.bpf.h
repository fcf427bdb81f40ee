// Goes through the kernel's own lists of tasks, because its task iterator passes only the reader's pid
// namespace.
#pragma once

#include "bpf/state.bpf.h"

#define TASKS_PER_ROUND 256
#define MOST_ROUNDS 1024

struct task_walk {
    __u64 first_process, process, list, thread;
};

static __always_inline void enter_process(struct task_walk* walk, __u64 process) {
    walk->process = process;
    walk->list = walk->thread = (__u64)BPF_CORE_READ((struct task_struct*)process, signal) +
                                OFFSET_OF(struct signal_struct, thread_head);
}

// False at the end. `task` stays 0 where the step only leads to the next process.
static __always_inline bool step_walk(struct task_walk* walk, __u64* task) {
    walk->thread = read_word(walk->thread);
    if (walk->thread && walk->thread != walk->list) {
        *task = walk->thread - OFFSET_OF(struct task_struct, thread_node);
        return true;
    }
    const __u64 link = OFFSET_OF(struct task_struct, tasks);
    enter_process(walk, read_word(walk->process + link) - link);
    return walk->process != walk->first_process;
}

// Defines a program that gives `visit` each task's address, and is true when it has seen them all. It must
// do so in one run, during which none can be freed. The verifier follows every round of a loop, so two
// short ones cost it less than one long.
#define TASK_WALK(program, visit)                                                               \
    GLOBAL program##_step(struct task_walk* walk) {                                             \
        __u64 task = 0;                                                                         \
        if (!walk || !step_walk(walk, &task)) return false;                                     \
        if (task) visit(task);                                                                  \
        return true;                                                                            \
    }                                                                                           \
    GLOBAL program##_round(struct task_walk* walk) {                                            \
        for (int step = 0; step < TASKS_PER_ROUND; step++) {                                    \
            if (!program##_step(walk)) return false;                                            \
        }                                                                                       \
        return true;                                                                            \
    }                                                                                           \
    SEC("raw_tp")                                                                               \
    int program(__u64* args) {                                                                  \
        struct task_struct* current = bpf_get_current_task_btf();                               \
        struct task_walk walk = {.first_process = (__u64)BPF_CORE_READ(current, group_leader)}; \
        enter_process(&walk, walk.first_process);                                               \
        for (int round = 0; round < MOST_ROUNDS; round++) {                                     \
            if (!program##_round(&walk)) return true;                                           \
        }                                                                                       \
        return false;                                                                           \
    }
