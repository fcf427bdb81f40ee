#include "userspace/cli/watch_desk.h"

#include <fmt/core.h>
#include <unistd.h>

#include "userspace/cli/console.h"
#include "userspace/sys/clock.h"

namespace wbt::watch {
namespace {

void log_saved(const Saved& saved) {
    print_note(fmt::format(
        "{} {}: {} | {}{}", iso_date(saved.unix_time), saved.trigger, saved.caption,
        saved.path ? "saved " + *saved.path : "NOT SAVED: " + saved.path.error().message,
        saved.dropped > 0 ? fmt::format(" | {} more given up while this waited for the disk", saved.dropped)
                          : ""));
}

}  // namespace

void declare_desk(Command& command, DeskOptions& options) {
    FlightOptions& flight = options.flight;
    command.latency(
        "--threshold", flight.threshold,
        "Save a trace when a call, or a client within 5 s, is held up this long (default: 500ms)");
    command.duration("--after", flight.after, "Record this much more before saving it (default: 5s)");
    command.duration("--history", flight.history.age, "Keep this much of the past in memory (default: 1min)");
    command.size("--history-size", flight.history.bytes, "But no more bytes than this (default: 16MiB)");
    command.text("--save-dir", "DIR", options.save_dir, "Save traces here (default: the current directory)");
    command.integer("--keep", options.keep.traces, 1, 100'000,
                    "Remove the oldest saved traces beyond this many (default: 50)");
    command.size("--keep-size", options.keep.bytes, "And beyond this size in all (default: 256MiB)");
    const auto set_address = [&listen = options.listen](const std::string& word) -> Result<void> {
        WBT_TRY(address, parse_listen_address(word));
        listen = address;
        return {};
    };
    command.custom("--listen", "[ADDRESS:]PORT", set_address,
                   "Serve Prometheus metrics at /metrics (default address: 127.0.0.1)");
    const auto set_command = [&pager = options.pager](const std::string& line) {
        pager.command = line;
        return check_command(line);
    };
    command.custom("--on-incident", "COMMAND", set_command,
                   "Run this shell command on each incident, with its JSON on standard input");
    command.duration("--on-incident-timeout", options.pager.timeout,
                     "Kill it after this long (default: 30s)");
}

Result<void> check_desk(DeskOptions& options) {
    FlightOptions& flight = options.flight;
    if (flight.threshold == 0) return fail_usage("--threshold must be more than 0");
    if (flight.history.age < second) return fail_usage("--history must be at least 1s");
    if (flight.history.bytes < mib) return fail_usage("--history-size must be at least 1MiB");
    if (options.keep.bytes < mib) return fail_usage("--keep-size must be at least 1MiB");
    if (options.pager.timeout == 0) return fail_usage("--on-incident-timeout must be more than 0");
    // One trace must fit.
    flight.history.bytes = std::min(flight.history.bytes, options.keep.bytes);
    return {};
}

Result<std::unique_ptr<Desk>> Desk::open(const DeskOptions& options, const Metadata& first) {
    std::unique_ptr<Desk> desk(new Desk(options));
    WBT_TRY(archive, Archive::open(options.save_dir, options.keep));
    desk->directory_ = archive.directory();
    if (options.listen) {
        desk->metrics_ = std::make_unique<Metrics>(first);
        WBT_TRY(url, desk->metrics_->listen(*options.listen));
        print_note("serving metrics at " + url);
    }
    if (!options.pager.command.empty()) {
        desk->pager_.emplace(options.pager, [metrics = desk->metrics_.get()](const std::string& why) {
            if (metrics != nullptr) metrics->count_command_failure();
            print_note(fmt::format("{} --on-incident failed: {}", iso_date(unix_now()), why));
        });
    }
    desk->saver_.emplace(archive, options.flight.history.bytes,
                         [self = desk.get()](const Saved& saved) { self->tell(saved); });
    return desk;
}

void Desk::tell(const Saved& saved) {
    if (metrics_) {
        metrics_->count_saves(saved.path ? 1 : 0, saved.dropped + (saved.path ? 0 : 1));
        for (const Entry& entry : saved.incidents) metrics_->count_incident(entry.victim, entry.own);
    }
    log_saved(saved);
    for (const Entry& entry : saved.incidents) {
        const std::string line = dump_json(entry_json(entry), -1);
        print_styled(line);
        if (pager_) pager_->submit(line + "\n");
    }
}

EventSink Desk::begin(Recorder& recorder) {
    const Metadata& metadata = recorder.metadata();
    if (metrics_) metrics_->begin(metadata);
    flight_.emplace(
        metadata, options_.flight, [this](Capture capture) { saver_->submit(std::move(capture)); },
        metrics_.get());
    return [this, &recorder](const Event& event) {
        flight_->add(event);
        if (std::holds_alternative<Tick>(event)) recorder.stay_awake_until(flight_->troubled_until());
    };
}

void Desk::announce() const {
    print_note(fmt::format("watching: a stall or a hold-up of {}, or kill -USR1 {}, saves a trace in {}",
                           format_ms(to_ms(options_.flight.threshold)), getpid(), directory_));
}

void Desk::save_now() {
    if (flight_) flight_->save_at(trace_now());
}

Snapshot Desk::end() {
    return flight_ ? flight_->finish() : Snapshot();
}

}  // namespace wbt::watch
