#include <unistd.h>

#include "analysis/render/json.h"
#include "analysis/report/builder.h"
#include "userspace/cli/console.h"
#include "userspace/cli/tracing.h"
#include "userspace/record/recorder.h"
#include "userspace/sys/signals.h"

namespace wbt {
namespace {

struct RecordArguments {
    RecorderOptions recorder{.command = "record"};
    Lifetime lifetime;
    std::string format = "text";
};

Result<int> record(RecordArguments arguments) {
    WBT_TRY(child, child_options(arguments.lifetime));
    if (child && arguments.format == "json") child->stdout_fd = STDERR_FILENO;
    catch_stop_signals();
    WBT_TRY(recorder, Recorder::open(arguments.recorder));
    print_subject(recorder->metadata());

    std::optional<ReportBuilder> builder;
    const auto show = [](const Interval& interval) {
        print_styled(progress_line(interval, style_for(STDERR_FILENO)));
    };
    const auto make_sink = [&](const Metadata& metadata) -> EventSink {
        builder.emplace(metadata, ReportOptions{.on_interval = show});
        return [&](const Event& event) { builder->add(event); };
    };
    WBT_CHECK(recorder->start(make_sink));
    const Result<int> status = live_out(arguments.lifetime, child, [&] { return recorder->broken(); });
    const Result<void> stored = recorder->stop();
    if (!status) {
        // The command never ran, so the trace would only be in the way of the next try.
        if (!arguments.recorder.output.empty()) unlink(arguments.recorder.output.c_str());
        return status;
    }

    const Report report = builder->finish();
    WBT_CHECK(print_result(arguments.format == "json"
                               ? dump_json(report_json(report)) + "\n"
                               : "\n" + render_text(report, style_for(STDOUT_FILENO))));
    WBT_CHECK(stored);
    if (!arguments.recorder.output.empty()) print_note("The trace is in " + arguments.recorder.output + ".");
    return status;
}

}  // namespace

void declare_record(Command& command) {
    const auto arguments = std::make_shared<RecordArguments>();
    RecorderOptions& recorder = arguments->recorder;
    command.repeated("--path", "DIR", recorder.paths,
                     "Trace the file system of this directory (repeatable; default: the current one)");
    command.text("-o,--output", "FILE", recorder.output,
                 "Keep the trace in this new file, for `wbtrace report`");
    declare_lifetime(command, arguments->lifetime);
    command.duration("--slower-than", recorder.slower_than,
                     "A call that takes longer is a stall (default: 10ms)");
    declare_victims(command, recorder.victims);
    command.flag("--stacks", recorder.user_stacks, "Show the user functions that asked for each flush");
    command.choice("--format", {"text", "json"}, arguments->format, "Of the summary (default: text)");
    command.footer(
        "COMMAND, after --, only sets how long to trace; its exit status is passed on.\n\n"
        "Examples:\n"
        "  sudo wbtrace record --path /var/lib/postgresql --duration 5min -o stall.wbt\n"
        "  sudo wbtrace record --path /srv/data -- fio job.fio");
    command.on_run([arguments] { return record(*arguments); });
}

}  // namespace wbt
