// When the costly hooks are on while all is well: always where that is cheap, and else for short samples.
#pragma once

#include <cstdint>
#include <optional>

#include "analysis/base/units.h"

namespace wbt {

class Rota {
  public:
    // The least time awake between two rests.
    static constexpr Micros sample = 50 * millisecond;

    // With no CPUs to spend, it rests however light the load is.
    Rota(unsigned cpus, Micros start) : cpus_(cpus), awake_since_(start), charged_at_(start) {}

    // For the time awake since the previous call.
    void charge(Micros now, std::uint64_t switches, std::uint64_t records);
    // When to wake again, if it is time to rest.
    std::optional<Micros> rest(Micros now);
    void wake(Micros now) { awake_since_ = charged_at_ = now, debt_ = 0; }

  private:
    double cpus_;
    Micros awake_since_, charged_at_;
    double debt_ = 0;  // CPU time, beyond what is affordable
    int rests_ = 0;    // since the load became heavy
};

}  // namespace wbt
