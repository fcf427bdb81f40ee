#include <unistd.h>

#include <memory>

#include "userspace/cli/command.h"
#include "userspace/cli/console.h"
#include "userspace/cli/tracing.h"
#include "userspace/sys/machine.h"
#include "userspace/sys/signals.h"
#include "userspace/tune/summary.h"

namespace wbt {
namespace {

using namespace tune;

struct TuneArguments {
    TuneOptions options;
    std::string format = "text";
};

Result<void> check(const TuneOptions& options) {
    if (options.budget < second) return fail_usage("--duration must be at least 1s", "--duration 60s");
    if (options.target_latency == 0) return fail_usage("--target-latency must be above 0");
    if (options.checkpoint_size && (*options.checkpoint_size < mib || *options.checkpoint_size > 256 * gib)) {
        return fail_usage("--checkpoint-size must be from 1MB to 256GB");
    }
    return {};
}

Result<int> run_tune(const TuneArguments& arguments) {
    const TuneOptions& options = arguments.options;
    WBT_CHECK(check(options));
    catch_stop_signals();
    WBT_TRY(storage, describe_storage({options.path}));
    const Metadata machine = describe_machine(storage);
    print_subject(machine);
    ProgressBar bar;
    WBT_TRY(result, run_trials(options, std::bind_front(&ProgressBar::show, &bar)));
    bar.clear();
    const Summary summary = summarize(machine, options, result);
    WBT_CHECK(print_result(arguments.format == "json"
                               ? summary_json(summary)
                               : summary_text(summary, terminal_width(STDOUT_FILENO))));
    return 0;
}

}  // namespace

void declare_tune(Command& command) {
    const auto arguments = std::make_shared<TuneArguments>();
    TuneOptions& options = arguments->options;
    command.text("--path", "DIR", options.path, "Work in a new directory under this one (default: .)");
    command.duration("--duration", options.budget, "The time budget, filling included (default: 60s)");
    command.duration("--target-latency", options.target_latency,
                     "The commit latency to aim for (default: 20ms)");
    command.size("--checkpoint-size", options.checkpoint_size,
                 "Written in each trial (default: what fits three rounds into the time)");
    command.integer("--clients", options.clients, 1, load::max_clients, "Clients that commit (default: 16)");
    command.real("--rate", options.rate, 1, 1e7, "Their commits a second (default: 400)");
    command.integer("--seed", options.seed, 0, INT64_MAX,
                    "Decides the pages and the order of trials (default: 1)");
    command.choice("--format", {"text", "json"}, arguments->format, "Of the result (default: text)");
    command.footer(
        "It saturates the disk, and stalls whatever else uses it. It needs no root and changes no setting.\n"
        "Example:\n"
        "  wbtrace tune --path /data --duration 3min --target-latency 10ms");
    command.on_run([arguments] { return run_tune(*arguments); });
}

}  // namespace wbt
