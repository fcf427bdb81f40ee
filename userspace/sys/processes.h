// What /proc says of processes. The answer is empty, or 0, for one that has gone.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "userspace/sys/files.h"

namespace wbt {

std::vector<std::uint32_t> all_pids();

std::string comm_of(std::uint32_t pid);
pid_t parent_of(std::uint32_t pid);
std::optional<uid_t> uid_of(std::uint32_t pid);
// Its first argument, which a server may rewrite.
std::string title_of(std::uint32_t pid);
// As in Process.
std::uint32_t birth_of(std::uint32_t pid);

// It stands for that one process, whoever has its number later, and can be polled for its end.
UniqueFd handle_of(pid_t pid);
bool has_ended(const UniqueFd& handle);

}  // namespace wbt
