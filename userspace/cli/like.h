// What --like reads: a trace, or a fit that was saved from one.
#pragma once

#include "userspace/cli/command.h"
#include "userspace/twin/twin.h"

namespace wbt {

void declare_like(Command& command, std::string& file);

// Says on stderr what was fitted. Empty when `file` is.
Result<std::optional<twin::Twin>> read_like(const std::string& file);

// Lines of NAME = VALUE, without any name from the trace.
std::string fit_text(const twin::Twin& twin);

}  // namespace wbt
