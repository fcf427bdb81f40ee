#include <memory>

#include "userspace/cli/recording.h"

namespace wbt {

void declare_record(Command& command) {
    const auto arguments = std::make_shared<RecordArguments>();
    RecorderOptions& recorder = arguments->recorder;
    command.repeated("--path", "DIR", recorder.paths,
                     "Trace the file system of this directory (repeatable; default: the current one)");
    declare_servers(command, arguments->discoveries);
    command.text("-o,--output", "FILE", recorder.output,
                 "Keep the trace in this new file, for `wbtrace report`");
    declare_lifetime(command, arguments->lifetime);
    command.latency("--slower-than", recorder.slower_than,
                    "A call that takes longer is a stall (default: 10ms)");
    declare_victims(command, recorder.victims);
    command.flag("--stacks", recorder.user_stacks, "Show the user functions that asked for each flush");
    command.choice("--format", {"text", "json"}, arguments->format, "Of the summary (default: text)");
    declare_depth(command, arguments->depth);
    command.footer(
        "COMMAND, after --, only sets how long to trace; its exit status is passed on.\n"
        "It is ended with the trace, but runs on if wbtrace is killed with SIGKILL.\n"
        "The progress lines of pgbench -P and sysbench --report-interval get the blame appended.\n\n"
        "Examples:\n"
        "  sudo wbtrace record --path /var/lib/postgresql --duration 5min -o stall.wbt\n"
        "  sudo wbtrace record --postgres /var/lib/postgresql/15/main -- pgbench -P 1 -T 300 shop\n"
        "  sudo wbtrace record --path /srv/data -- fio job.fio");
    command.on_run([arguments] { return record(std::move(*arguments)); });
}

}  // namespace wbt
