#include <unistd.h>

#include <csignal>

#include "userspace/cli/console.h"
#include "userspace/cli/tracing.h"
#include "userspace/cli/watch_recordings.h"
#include "userspace/sys/files.h"
#include "userspace/sys/signals.h"

namespace wbt {
namespace {

using namespace watch;

struct WatchArguments {
    RecorderOptions recorder{.command = "watch", .reach = Reach::mounts_beneath, .hook_calls = false};
    Discoveries discoveries = all_discoveries();
    bool exact = false;
    Lifetime lifetime{.nap = second};
    DeskOptions desk;
    std::string output;
    std::string format = "text";
    Depth depth = Depth::usual;
};

// A signal handler can reach nothing but a global.
std::atomic<bool> save_asked{false};

struct Ending {
    int status = 0;  // of the command
    Snapshot history;
};

Result<Ending> keep_watch(WatchArguments& arguments, const std::optional<ChildOptions>& child) {
    WBT_TRY(recordings,
            Recordings::start(arguments.recorder, std::move(arguments.discoveries), arguments.desk));
    const auto poll = [&] {
        if (save_asked.exchange(false)) recordings->save_now();
        return false;
    };
    WBT_TRY(status, live_out(arguments.lifetime, child, poll));
    poll();
    WBT_TRY(history, recordings->end());
    return Ending{status, std::move(history)};
}

Result<int> run_watch(WatchArguments arguments) {
    WBT_CHECK(check_desk(arguments.desk));
    arguments.recorder.may_rest =
        !arguments.exact && arguments.desk.flight.threshold >= shortest_wait_seen_at_rest;
    // Only a stall can pass the threshold.
    arguments.recorder.slower_than =
        std::min(arguments.recorder.slower_than, arguments.desk.flight.threshold);
    WBT_TRY(child, child_options(arguments.lifetime));
    if (child && arguments.format == "json") child->stdout_fd = STDERR_FILENO;
    catch_stop_signals();
    std::signal(SIGUSR1, [](int) { save_asked = true; });
    WBT_TRY(output, arguments.output.empty() ? Result<UniqueFd>() : create_output_file(arguments.output));

    const Result<Ending> ending = keep_watch(arguments, child);
    if (!ending) {
        if (output) unlink(arguments.output.c_str());
        return Failure(ending.error());
    }
    const Result<void> stored =
        output ? ending->history.write_to(output.get(), arguments.output) : Result<void>();
    WBT_TRY(report, ending->history.analyse());
    WBT_CHECK(print_report(report, arguments.format, arguments.depth));
    WBT_CHECK(stored);
    return ending->status;
}

}  // namespace

void declare_watch(Command& command) {
    const auto arguments = std::make_shared<WatchArguments>();
    command.repeated("--path", "DIR", arguments->recorder.paths,
                     "Watch the file system of this directory (repeatable; default: the current one)");
    declare_servers(command, arguments->discoveries);
    declare_desk(command, arguments->desk);
    command.text("-o,--output", "FILE", arguments->output,
                 "On exit, save what is in memory to this new file");
    declare_lifetime(command, arguments->lifetime);
    command.latency("--slower-than", arguments->recorder.slower_than,
                    "A call that takes longer is a stall (default: 10ms)");
    declare_victims(command, arguments->recorder.victims);
    command.flag("--exact", arguments->exact, "Keep every hook on, also while all is healthy; it costs more");
    command.choice("--format", {"text", "json"}, arguments->format,
                   "Of the report on exit, which covers what is in memory (default: text)");
    declare_depth(command, arguments->depth);
    command.footer(
        "SIGUSR1 saves a trace at once. COMMAND, after --, only sets how long to watch.\n"
        "It is ended with the watch, but runs on if wbtrace is killed with SIGKILL.\n\n"
        "Examples:\n"
        "  sudo wbtrace watch --path /var/lib/postgresql --save-dir /var/tmp\n"
        "  sudo wbtrace watch --path /srv/data --threshold 200ms --listen 9757");
    command.on_run([arguments] { return run_watch(std::move(*arguments)); });
}

}  // namespace wbt
