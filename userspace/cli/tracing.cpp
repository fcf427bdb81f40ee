#include "userspace/cli/tracing.h"

#include <unistd.h>

#include <csignal>

#include "analysis/attribution/attributor.h"
#include "analysis/base/text.h"
#include "userspace/cli/console.h"
#include "userspace/load/workspace.h"
#include "userspace/sys/clock.h"
#include "userspace/sys/signals.h"

namespace wbt {

void declare_victims(Command& command, VictimFilter& victims) {
    command.each(
        "--pid", "PID",
        [&victims](const std::string& words) -> Result<void> {
            for (const std::string_view word : split(words, ',')) {
                WBT_TRY(pid, Command::parse_integer(std::string(trim(word)), 1, INT32_MAX));
                victims.pids.push_back(pid);
            }
            return {};
        },
        "Count only this process's waiting (repeatable); anyone can still be the culprit");
    command.each(
        "--comm", "NAME",
        [&victims](const std::string& name) -> Result<void> {
            victims.comms.push_back(name.substr(0, longest_comm));
            return {};
        },
        "The same for the processes of this name, or of this role in PostgreSQL");
    command.each(
        "--cgroup", "PATH",
        [&victims](std::string path) -> Result<void> {
            for (const std::string_view root :
                 {"/sys/fs/cgroup/unified", "/sys/fs/cgroup/blkio", "/sys/fs/cgroup"}) {
                if (is_within(path, root)) path.erase(0, root.size());
            }
            victims.cgroups.push_back(path.starts_with('/') ? path : "/" + path);
            return {};
        },
        "The same for this cgroup and those below it");
}

void declare_servers(Command& command, const Discoveries& discoveries) {
    for (const auto& discovery : discoveries) {
        for (const auto& [name, value_name, help, target] : discovery->options()) {
            if (bool* const* flag = std::get_if<bool*>(&target)) {
                command.flag(name, **flag, help);
            } else {
                command.text(name, value_name, *std::get<std::string*>(target), help);
            }
        }
    }
}

void declare_lifetime(Command& command, Lifetime& lifetime) {
    command.duration("--duration", lifetime.duration,
                     "Stop after this long (default: at Ctrl-C, or when COMMAND ends)");
    command.text("--user", "NAME", lifetime.user,
                 "Run COMMAND as this user (default: the user who called sudo)");
    command.trailing(lifetime.command);
}

Result<std::optional<ChildOptions>> child_options(const Lifetime& lifetime) {
    if (lifetime.duration == 0) return fail_usage("--duration must be more than 0");
    if (lifetime.command.empty()) {
        if (!lifetime.user.empty()) return fail_usage("--user needs a COMMAND to run", "put it after --");
        return std::nullopt;
    }
    ChildOptions options{.argv = lifetime.command, .user = sudo_caller()};
    if (!lifetime.user.empty()) {
        WBT_TRY(user, find_user(lifetime.user));
        options.user = user;
    }
    return options;
}

Result<int> live_out(const Lifetime& lifetime, const std::optional<ChildOptions>& child,
                     const std::function<bool()>& give_up) {
    constexpr Micros grace = 10 * second;
    const Micros deadline = lifetime.duration ? trace_now() + *lifetime.duration : INT64_MAX;
    const auto going_on = [&] { return trace_now() < deadline && stop_signal() == 0 && !give_up(); };
    const auto nap = [&] { return std::clamp<Micros>(deadline - trace_now(), 0, lifetime.nap); };
    if (!child) {
        while (going_on()) usleep(static_cast<useconds_t>(nap()));
        return 0;
    }
    WBT_TRY(process, ChildProcess::start(*child));
    while (going_on()) {
        if (const auto status = process.wait_for(nap())) return *status;
    }
    if (stop_signal() == 0) {
        process.stop(SIGTERM, grace);
        return 0;
    }
    // Ctrl-C reaches the child too, and a second signal could cut short its own clean ending.
    if (const auto status = process.wait_for(stop_signal() == SIGINT ? second : 0)) return *status;
    return process.stop(SIGTERM, grace);
}

void declare_depth(Command& command, Depth& depth) {
    command.flag(
        "--summary", [&depth] { depth = Depth::summary; }, "The answer alone, without the long lists");
    command.flag(
        "--details", [&depth] { depth = Depth::details; },
        "Add the calls, checkpoints and totals to the text, also in a terminal or when healthy");
}

TextStyle style_for(int fd, Depth depth) {
    return {terminal_width(fd), wants_colour(fd), isatty(fd) != 0, depth};
}

Result<void> print_report(const Report& report, const std::string& format, Depth depth) {
    if (format == "json") return write_json(report, print_result, depth);
    print_styled("");
    return print_result(render_text(report, style_for(STDOUT_FILENO, depth)));
}

void print_leftovers(const std::string& directory) {
    for (const auto& [path, bytes] : load::leftovers_in(directory)) {
        print_note("warning: an earlier run was killed, and left " + format_bytes(bytes) + " in " + path);
        print_note("  try: rm -r " + shell_quoted(path));
    }
}

void print_subject(const Metadata& metadata) {
    for (const std::string& line : storage_lines(metadata)) print_note(line);
    for (const std::string& limitation : metadata.limitations) print_note("limited: " + limitation);
}

}  // namespace wbt
