#pragma once

#include <algorithm>
#include <bit>

#include "analysis/base/units.h"

namespace wbt {

// The vm.dirty_background_bytes to advise: a tenth of a second of the disk's work, which a burst of writeback
// then takes. Much lower, and the kernel would write short-lived files and rewrite hot pages all the time.
inline std::uint64_t background_bytes_for(double disk_bytes_per_s) {
    return std::bit_floor(std::max(static_cast<std::uint64_t>(disk_bytes_per_s / 10), 4 * mib));
}

}  // namespace wbt
