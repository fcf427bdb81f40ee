#pragma once

#include <span>

#include "bpf/events.h"

namespace wbt {

// Tells the BPF programs what each system call number means on this architecture.
void describe_syscalls(std::span<wbt_syscall> by_number);

}  // namespace wbt
