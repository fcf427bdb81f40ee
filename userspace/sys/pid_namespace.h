// Pids are those of the namespace that /proc shows, since ps and our own look-ups go by it.
#pragma once

#include <cstdint>

namespace wbt {

// Its inode number, or 0 for the initial one, from which every process can be seen.
std::uint32_t pid_namespace();

// Whether a process or a thread has this number there.
bool pid_exists(std::uint32_t pid);

}  // namespace wbt
