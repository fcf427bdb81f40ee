#pragma once

#include <string>

#include "userspace/watch/saver.h"

namespace wbt::watch {

// Whether `stall` matters more than `other`. A process that waits for its own writes, as a checkpointer
// does at every checkpoint, matters less than any that waits for something else.
bool is_worse(const Stall& stall, const Stall& other);

struct Caption {
    std::string line;      // who stalled, for how long and because of whom; names are not escaped
    bool routine = false;  // it was saved only for stalls on a process's own writes
};

Caption caption_of(const Capture& capture);

}  // namespace wbt::watch
