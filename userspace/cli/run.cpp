#include <unistd.h>

#include "analysis/report/builder.h"
#include "userspace/cli/command.h"
#include "userspace/cli/console.h"
#include "userspace/cli/like.h"
#include "userspace/cli/load_options.h"
#include "userspace/cli/tracing.h"
#include "userspace/load/measurement.h"
#include "userspace/load/options.h"
#include "userspace/record/recorder.h"
#include "userspace/sys/signals.h"

namespace wbt {
namespace {

using namespace load;

struct RunArguments {
    std::string path = ".";
    std::string output;
    std::string format = "text";
    Depth depth = Depth::usual;
    bool no_trace = false;
    Micros slower_than = 10 * millisecond;
    std::string like;
    LoadArguments load;
};

RecorderOptions recorder_options(const RunArguments& arguments, const LoadOptions& options) {
    RecorderOptions recording{.command = "run",
                              .paths = {arguments.path},
                              .output = arguments.output,
                              .trace_kernel = !arguments.no_trace,
                              .slower_than = arguments.slower_than};
    Settings& settings = recording.servers["load"].settings;
    for (const auto& [name, value] : arguments.load.describe(options)) settings[name] = value;
    settings["comm"] = clients_comm;
    return recording;
}

Result<std::unique_ptr<Workspace>> prepare_files(const std::string& path, const LoadOptions& options) {
    WBT_TRY(workspace, Workspace::create(path, options.disk_bytes()));
    ProgressBar bar;
    const std::string label = "filling the files in " + workspace->path();
    WBT_CHECK(workspace->fill(options, [&](double fraction) { bar.show(fraction, label); }));
    return std::move(workspace);
}

Result<Report> record_load(Recorder& recorder, Processes& processes, const LoadOptions& options) {
    const Timing& timing = options.timing;
    std::optional<ReportBuilder> builder;
    const auto make_sink = [&](const Metadata& metadata) -> EventSink {
        const auto print_progress = [](const Interval& interval) {
            print_styled(progress_line(interval, style_for(STDERR_FILENO)));
        };
        builder.emplace(metadata, ReportOptions{.on_interval = print_progress});
        return [&](const Event& event) { builder->add(event); };
    };
    const Observer observer{.start_clock = [&]() -> Result<Micros> {
                                WBT_CHECK(recorder.start(make_sink));
                                return recorder.metadata().start;
                            },
                            .submit = [&](const Event& event) { recorder.submit(event); },
                            .has_enough = [&] { return recorder.broken(); }};
    if (timing.warm_up > 0) print_note("warming up for " + spell_duration(timing.warm_up));
    const Result<Outcome> outcome = measure(processes, observer);
    // Also after a failure: the trace shows what led up to it.
    const Result<void> recorded = builder ? recorder.stop() : Result<void>();
    WBT_CHECK(outcome);
    WBT_CHECK(processes.stop());
    WBT_CHECK(recorded);
    return builder->finish({.complete = true}, account_of(options, *outcome));
}

Result<int> run_load(const RunArguments& arguments) {
    WBT_TRY(twin, read_like(arguments.like));
    WBT_TRY(options, arguments.load.resolve(twin ? &twin->load : nullptr));
    catch_stop_signals();
    WBT_TRY(recorder, Recorder::open(recorder_options(arguments, options)));
    print_subject(recorder->metadata());
    print_leftovers(arguments.path);
    for (const std::string& note : arguments.load.unused(options)) print_note(note);
    WBT_TRY(workspace, prepare_files(arguments.path, options));
    WBT_TRY(processes, Processes::prepare(options, *workspace));
    WBT_TRY(report, record_load(*recorder, *processes, options));
    if (twin) report.likeness = twin::likeness_of(*twin, report, arguments.load.changes(twin->load, options));
    WBT_CHECK(print_report(report, arguments.format, arguments.depth));
    if (!arguments.output.empty()) print_note("The trace is in " + arguments.output + ".");
    return 0;
}

}  // namespace

void declare_run(Command& command) {
    const auto arguments = std::make_shared<RunArguments>();
    command.text("--path", "DIR", arguments->path, "Work in a new directory under this one (default: .)");
    declare_like(command, arguments->like);
    command.text("-o,--output", "FILE", arguments->output, "Keep the trace in this new file");
    command.flag("--no-trace", arguments->no_trace, "Measure the load only, without blame. Needs no root");
    command.latency("--slower-than", arguments->slower_than, "A longer call is a stall (default: 10ms)");
    command.choice("--format", {"text", "json"}, arguments->format, "Of the result (default: text)");
    declare_depth(command, arguments->depth);
    arguments->load.declare(command);
    command.footer(
        "Examples:\n"
        "  sudo wbtrace run --path /data --pacing none        reproduce a checkpoint stall\n"
        "  sudo wbtrace run --path /data --pacing bounded     cure it\n"
        "  sudo wbtrace run --path /scratch --like stall.wbt --pacing postgres      what if?\n"
        "  wbtrace run --no-trace --preset postgres --duration 1min");
    command.on_run([arguments] { return run_load(*arguments); });
}

}  // namespace wbt
