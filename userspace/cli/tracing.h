// What the commands that trace, or read a trace, have in common.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "analysis/output/formats.h"
#include "analysis/trace/metadata.h"
#include "userspace/cli/command.h"
#include "userspace/servers/discovery.h"
#include "userspace/sys/child_process.h"

namespace wbt {

// --pid, --comm and --cgroup.
void declare_victims(Command& command, VictimFilter& victims);

// --postgres and the other options of the discoveries.
void declare_servers(Command& command, const Discoveries& discoveries);

// How long to trace: --duration, and the COMMAND after "--" with its --user.
struct Lifetime {
    std::optional<Micros> duration;
    std::vector<std::string> command;
    std::string user;
    Micros nap = 100 * millisecond;  // between looks at `give_up`; a signal cuts it short
};
void declare_lifetime(Command& command, Lifetime& lifetime);

// The options to start the command with, as the user who called sudo or as --user. Nothing without one.
Result<std::optional<ChildOptions>> child_options(const Lifetime& lifetime);

// Starts the child, if any, and returns when it ends, the time is up, a stop is asked for, or `give_up`
// says so. The result is the child's exit status, or 0 if there is none or it was ended because of the time.
Result<int> live_out(const Lifetime& lifetime, const std::optional<ChildOptions>& child,
                     const std::function<bool()>& give_up);

// --summary and --details.
void declare_depth(Command& command, Depth& depth);

TextStyle style_for(int fd, Depth depth = Depth::usual);

// The report at the end of a live command, in "text" or "json".
Result<void> print_report(const Report& report, const std::string& format, Depth depth);

// Names on stderr the scratch directories that killed runs left there.
void print_leftovers(const std::string& directory);

// Names the storage and the limitations on stderr.
void print_subject(const Metadata& metadata);

}  // namespace wbt
