// What the BPF programs attach to.
#pragma once

#include <span>
#include <string_view>
#include <vector>
#include "bpf/events.h"

namespace wbt {

// One that a kernel may lack, and what the answer loses without it.
struct OptionalHook {
    std::string_view program;
    std::vector<std::string_view> tracepoints;  // the names it has had; the first that attaches is used
    std::string_view file_system;               // it matters only on this type; empty for all
    std::string_view without_it;                // empty when other hooks cover for it
    bool times_async_io = false;
};

const std::vector<OptionalHook>& optional_hooks();

// Tells the BPF programs what each system call number means on this architecture.
void describe_syscalls(std::span<wbt_syscall> by_number);

}  // namespace wbt
