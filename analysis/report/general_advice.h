#pragma once

#include "analysis/servers/profile.h"

namespace wbt {

// What holds whatever the server: on how a program writes, then on the kernel, mounts, limits and disks.
std::vector<Advice> general_advice(const Report& report, const Suspect& suspect);

}  // namespace wbt
