// Gives back what a piece of work took, such as loading the BPF programs, in a process that locks its memory.
#pragma once

#include <malloc.h>
#include <sys/mman.h>

#include "analysis/base/units.h"

namespace wbt {

class MemorySurge {
  public:
    MemorySurge() {
        // glibc would raise both with each large block that is freed, and then keep as much for every thread.
        mallopt(M_MMAP_THRESHOLD, 512 * kib);
        mallopt(M_TRIM_THRESHOLD, 512 * kib);
        // Locked pages cannot be given back.
        munlockall();
    }
    MemorySurge(const MemorySurge&) = delete;
    MemorySurge& operator=(const MemorySurge&) = delete;

    ~MemorySurge() {
        munlockall();
        malloc_trim(0);
        mlockall(MCL_CURRENT | MCL_ONFAULT);
    }
};

}  // namespace wbt
