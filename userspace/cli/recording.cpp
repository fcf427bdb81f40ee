#include "userspace/cli/recording.h"

#include <fmt/core.h>
#include <unistd.h>

#include "analysis/report/builder.h"
#include "userspace/cli/console.h"
#include "userspace/relay/progress_relay.h"
#include "userspace/sys/signals.h"

namespace wbt {
namespace {

// Sets the command's streams. Null unless it prints progress lines, which we then read.
Result<std::unique_ptr<ProgressRelay>> open_relay(std::optional<ChildOptions>& child, bool stdout_is_taken) {
    if (child && stdout_is_taken) child->stdout_fd = STDERR_FILENO;
    if (!child || !prints_progress(child->argv)) return nullptr;
    const auto pass_on = [stdout_is_taken](int stream, std::string_view text) {
        // A closed stdout shows again, as an error, when the summary is printed.
        std::ignore = write_all(stdout_is_taken ? STDERR_FILENO : stream, text, "the command's output");
    };
    WBT_TRY(relay, ProgressRelay::open(pass_on));
    child->stdout_fd = relay->command_fd(STDOUT_FILENO);
    child->stderr_fd = relay->command_fd(STDERR_FILENO);
    return std::move(relay);
}

void show_interval(const Interval& interval, ProgressRelay* relay) {
    const auto line_for = [&](int stream) { return progress_line(interval, style_for(stream)); };
    if (relay == nullptr) {
        print_styled(line_for(STDERR_FILENO));
    } else if (interval.load) {
        relay->release(*interval.load, line_for);
    }
}

// The summary of a load that never ran would otherwise pass for a clean bill of health.
void note_failure(const ChildOptions& child, int status) {
    print_note(fmt::format(
        "warning: {} exited with status {}, so the trace may not show its work{}", child.argv[0], status,
        child.user ? "; it ran as " + child.user->name + ", and --user names another" : ""));
}

}  // namespace

Result<int> record(RecordArguments arguments) {
    const bool as_json = arguments.format == "json";
    WBT_TRY(child, child_options(arguments.lifetime));
    WBT_TRY(relay, open_relay(child, as_json));
    arguments.recorder.expects_load = relay != nullptr;
    for (const std::string& word : arguments.lifetime.command) arguments.recorder.command_line += word + ' ';
    for (const auto& discovery : arguments.discoveries) WBT_CHECK(discovery->prepare(arguments.recorder));
    catch_stop_signals();
    WBT_TRY(recorder, Recorder::open(arguments.recorder));
    print_subject(recorder->metadata());

    std::optional<ReportBuilder> builder;
    const auto show = [&](const Interval& interval) { show_interval(interval, relay.get()); };
    const auto make_sink = [&](const Metadata& metadata) -> EventSink {
        // Without a load, the text summary lists no intervals.
        builder.emplace(metadata, ReportOptions{.keep_intervals = as_json || relay, .on_interval = show});
        return [&](const Event& event) { builder->add(event); };
    };
    WBT_CHECK(recorder->start(make_sink));
    const auto submit = [&](const Event& event) { recorder->submit(event); };
    for (const auto& discovery : arguments.discoveries) discovery->start(submit);
    if (relay) relay->start(submit);
    arguments.on_start();
    const Result<int> status = live_out(arguments.lifetime, child, [&] {
        recorder->review_settings();
        return recorder->broken();
    });
    arguments.on_end();
    if (relay) relay->stop();
    for (const auto& discovery : arguments.discoveries) discovery->stop();
    const Result<void> stored = recorder->stop();
    arguments.discoveries.clear();
    if (!status) {
        // The command never ran, so the trace would only be in the way of the next try.
        if (!arguments.recorder.output.empty()) unlink(arguments.recorder.output.c_str());
        return status;
    }

    const Report report = builder->finish();
    if (relay) relay->flush();
    WBT_CHECK(print_report(report, arguments.format, arguments.depth));
    if (*status != 0 && stop_signal() == 0) note_failure(*child, *status);
    WBT_CHECK(stored);
    if (!arguments.recorder.output.empty()) print_note("The trace is in " + arguments.recorder.output + ".");
    return status;
}

}  // namespace wbt
