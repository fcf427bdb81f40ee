#pragma once

#include <cstdint>
#include <ctime>

#include "analysis/base/units.h"

namespace wbt {

inline std::int64_t read_clock_ns(clockid_t clock = CLOCK_MONOTONIC) {
    timespec time{};
    clock_gettime(clock, &time);
    return time.tv_sec * 1'000'000'000 + time.tv_nsec;
}

// The trace's clock, which the BPF programs read too.
inline Micros trace_now() {
    return read_clock_ns() / 1000;
}

inline Micros thread_cpu_time() {
    return read_clock_ns(CLOCK_THREAD_CPUTIME_ID) / 1000;
}

inline Micros unix_now() {
    return read_clock_ns(CLOCK_REALTIME) / 1000;
}

}  // namespace wbt
