// What the BPF programs attach to.
#pragma once

#include <span>
#include <string_view>
#include <vector>
#include "bpf/events.h"

namespace wbt {

// What a missing hook hides: only why a task waited, or also that it did. A search of the tasks can make up
// for `long_sleeps`.
enum class Stake { causes, async_io, long_sleeps, waits };

// One that a kernel may lack, and what the answer loses without it.
struct OptionalHook {
    std::string_view program;
    std::vector<std::string_view> tracepoints;  // the names it has had; the first that attaches is used
    std::string_view file_system;               // it matters only on this type; empty for all
    std::string_view without_it;                // empty when other hooks cover for it
    Stake stake = Stake::causes;
};

const std::vector<OptionalHook>& optional_hooks();

// A program that is run on demand, and that a kernel may refuse.
struct Query {
    std::string_view program;
    std::string_view without_it;
    Stake stake = Stake::causes;
    bool serves_rest = false;
};

const std::vector<Query>& queries();

// Tells the BPF programs what each system call number means on this architecture.
void describe_syscalls(std::span<wbt_syscall> by_number);

}  // namespace wbt
