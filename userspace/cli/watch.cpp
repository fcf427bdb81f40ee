#include <fmt/chrono.h>
#include <unistd.h>

#include <csignal>

#include "userspace/cli/console.h"
#include "userspace/cli/tracing.h"
#include "userspace/record/recorder.h"
#include "userspace/servers/discovery.h"
#include "userspace/sys/clock.h"
#include "userspace/sys/files.h"
#include "userspace/sys/signals.h"
#include "userspace/watch/flight_recorder.h"

namespace wbt {
namespace {

using namespace watch;

struct WatchArguments {
    RecorderOptions recorder{.command = "watch", .reach = Reach::mounts_beneath, .hook_calls = false};
    Lifetime lifetime;
    FlightOptions flight;
    ArchiveLimits keep;
    std::string save_dir = ".";
    std::optional<ListenAddress> listen;
    std::string output;
    std::string format = "text";
};

// A signal handler can reach nothing but a global.
std::atomic<bool> save_asked{false};

Result<void> check_limits(WatchArguments& arguments) {
    FlightOptions& flight = arguments.flight;
    if (flight.threshold == 0) return fail_usage("--threshold must be more than 0");
    if (flight.history.age < second) return fail_usage("--history must be at least 1s");
    if (flight.history.bytes < mib) return fail_usage("--history-size must be at least 1MiB");
    if (arguments.keep.bytes < mib) return fail_usage("--keep-size must be at least 1MiB");
    // One trace must fit, and only a stall can pass the threshold.
    flight.history.bytes = std::min(flight.history.bytes, arguments.keep.bytes);
    arguments.recorder.slower_than = std::min(arguments.recorder.slower_than, flight.threshold);
    return {};
}

void log_saved(const Saved& saved, Metrics* metrics) {
    if (metrics != nullptr) metrics->count_saves(saved.path ? 1 : 0, saved.dropped + (saved.path ? 0 : 1));
    print_note(fmt::format(
        "{:%Y-%m-%dT%H:%M:%SZ} {}: {} | {}{}", fmt::gmtime(saved.unix_time / second), saved.trigger,
        saved.caption, saved.path ? "saved " + *saved.path : "NOT SAVED: " + saved.path.error().message,
        saved.dropped > 0 ? fmt::format(" | {} more given up while this waited for the disk", saved.dropped)
                          : ""));
}

struct Ending {
    int status = 0;  // of the command
    Snapshot history;
};

Result<Ending> keep_watch(const WatchArguments& arguments, const std::optional<ChildOptions>& child) {
    // Declared before the recorder, whose thread uses them.
    std::unique_ptr<Metrics> metrics;
    std::optional<Saver> saver;
    std::optional<FlightRecorder> flight;

    RecorderOptions options = arguments.recorder;
    const std::unique_ptr<Discovery> servers = finder();
    WBT_CHECK(servers->prepare(options));
    WBT_TRY(recorder, Recorder::open(std::move(options)));
    WBT_TRY(archive, Archive::open(arguments.save_dir, arguments.keep));
    print_subject(recorder->metadata());
    if (arguments.listen) {
        metrics = std::make_unique<Metrics>(recorder->metadata());
        WBT_TRY(url, metrics->listen(*arguments.listen));
        print_note("serving metrics at " + url);
    }
    saver.emplace(archive, arguments.flight.history.bytes,
                  [&](const Saved& saved) { log_saved(saved, metrics.get()); });
    WBT_CHECK(recorder->start([&](const Metadata& metadata) -> EventSink {
        flight.emplace(
            metadata, arguments.flight, [&](Capture capture) { saver->submit(std::move(capture)); },
            metrics.get());
        return [&](const Event& event) { flight->add(event); };
    }));
    print_note(fmt::format("watching: a stall of {}, or kill -USR1 {}, saves a trace in {}",
                           format_ms(to_ms(arguments.flight.threshold)), getpid(), archive.directory()));

    const auto poll = [&] {
        if (save_asked.exchange(false)) flight->save_at(trace_now());
        return recorder->broken();
    };
    servers->start([&](const Event& event) { recorder->submit(event); });
    const Result<int> lived = live_out(arguments.lifetime, child, poll);
    servers->stop();
    WBT_TRY(status, lived);
    poll();
    WBT_CHECK(recorder->stop());
    return Ending{status, flight->finish()};
}

Result<int> run_watch(WatchArguments arguments) {
    WBT_CHECK(check_limits(arguments));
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
    WBT_CHECK(print_report(report, arguments.format));
    WBT_CHECK(stored);
    return ending->status;
}

}  // namespace

void declare_watch(Command& command) {
    const auto arguments = std::make_shared<WatchArguments>();
    FlightOptions& flight = arguments->flight;
    command.repeated("--path", "DIR", arguments->recorder.paths,
                     "Watch the file system of this directory (repeatable; default: the current one)");
    command.duration("--threshold", flight.threshold, "A stall this long saves a trace (default: 500ms)");
    command.duration("--after", flight.after, "Record this much more before saving it (default: 5s)");
    command.duration("--history", flight.history.age, "Keep this much of the past in memory (default: 1min)");
    command.size("--history-size", flight.history.bytes, "But no more bytes than this (default: 16MiB)");
    command.text("--save-dir", "DIR", arguments->save_dir,
                 "Save traces here (default: the current directory)");
    command.integer("--keep", arguments->keep.traces, 1, 100'000,
                    "Remove the oldest saved traces beyond this many (default: 50)");
    command.size("--keep-size", arguments->keep.bytes, "And beyond this size in all (default: 256MiB)");
    const auto set_address = [&listen = arguments->listen](const std::string& word) -> Result<void> {
        WBT_TRY(address, parse_listen_address(word));
        listen = address;
        return {};
    };
    command.custom("--listen", "[ADDRESS:]PORT", set_address,
                   "Serve Prometheus metrics at /metrics (default address: 127.0.0.1)");
    command.text("-o,--output", "FILE", arguments->output,
                 "On exit, save what is in memory to this new file");
    declare_lifetime(command, arguments->lifetime);
    command.duration("--slower-than", arguments->recorder.slower_than,
                     "A call that takes longer is a stall (default: 10ms)");
    declare_victims(command, arguments->recorder.victims);
    command.choice("--format", {"text", "json"}, arguments->format,
                   "Of the report on exit, which covers what is in memory (default: text)");
    command.footer(
        "SIGUSR1 saves a trace at once. COMMAND, after --, only sets how long to watch.\n\n"
        "Examples:\n"
        "  sudo wbtrace watch --path /var/lib/postgresql --save-dir /var/tmp\n"
        "  sudo wbtrace watch --path /srv/data --threshold 200ms --listen 9757");
    command.on_run([arguments] { return run_watch(*arguments); });
}

}  // namespace wbt
