#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "bpf/events.h"

namespace wbt {

// Tells the BPF programs what each system call number means on this architecture.
void describe_syscalls(std::span<wbt_syscall> by_number);

std::string_view name_of_call(std::uint8_t call);

}  // namespace wbt
