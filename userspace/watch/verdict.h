#pragma once

#include <string>

#include "userspace/watch/saver.h"

namespace wbt::watch {

// Who stalled, for how long and because of whom, in one line. Names in it are not escaped.
std::string verdict_of(const Capture& capture);

}  // namespace wbt::watch
