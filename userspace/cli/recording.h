// Traces until a command ends or the time is up, with progress lines and a summary.
#pragma once

#include <functional>
#include <string>

#include "userspace/cli/tracing.h"
#include "userspace/record/recorder.h"

namespace wbt {

struct RecordArguments {
    RecorderOptions recorder{.command = "record", .reach = Reach::mounts_beneath};
    Discoveries discoveries = all_discoveries();
    Lifetime lifetime;
    std::string format = "text";
    Depth depth = Depth::usual;
    std::function<void()> on_start = [] {}, on_end = [] {};  // right around the command
};

// Gives the command's exit status.
Result<int> record(RecordArguments arguments);

}  // namespace wbt
