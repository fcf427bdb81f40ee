// Whose work some waiting was for, in a reader's words.
#pragma once

#include "analysis/report/words.h"

namespace wbt {

// It can stand for the parts of more files and processes like it.
// "checkpointer[4207] flushing 412 MiB of base/5/16397 with fsync", or "its own commits: ...".
std::string part_words(const Metadata& metadata, const Part& part, std::size_t more_files = 0,
                       std::size_t processes = 1);

// To follow a process's words: its container, unit or cgroup. Empty for the root cgroup.
std::string cgroup_words(const Process& process);

}  // namespace wbt
