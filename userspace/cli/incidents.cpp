#include <fmt/core.h>
#include <unistd.h>

#include <filesystem>
#include <set>

#include "userspace/cli/command.h"
#include "userspace/cli/console.h"
#include "userspace/sys/clock.h"
#include "userspace/watch/logbook.h"

namespace wbt {
namespace {

struct IncidentsArguments {
    std::vector<std::string> places;
    std::optional<Micros> since;
    std::string format = "text";
};

Result<std::set<std::string>> traces_in(const std::vector<std::string>& places) {
    namespace fs = std::filesystem;
    std::set<std::string> traces;
    for (const std::string& place : places) {
        std::error_code error, ignored;
        fs::directory_iterator file(place, error);
        if (error == std::errc::not_a_directory) {
            traces.insert(place);
            continue;
        }
        for (; !error && file != fs::directory_iterator(); file.increment(error)) {
            if (file->path().extension() == ".wbt" && file->is_regular_file(ignored))
                traces.insert(file->path());
        }
        if (error) {
            return fail_errno(error.value(), "cannot read " + place,
                              error == std::errc::permission_denied
                                  ? "run it with sudo"
                                  : "give it watch's --save-dir, or traces");
        }
    }
    return traces;
}

Result<int> run_incidents(const IncidentsArguments& arguments) {
    WBT_TRY(traces, traces_in(arguments.places.empty() ? std::vector<std::string>{"."} : arguments.places));
    std::vector<watch::Entry> entries;
    std::size_t read = 0;
    for (const std::string& trace : traces) {
        auto reading = watch::read_entries(
            [&](const ReportOptions& options) { return report_of_trace(trace, options); });
        if (!reading) {
            print_error(reading.error());
            continue;
        }
        ++read;
        if (!reading->report.complete)
            print_note(fmt::format("warning: {} is cut short or damaged, so it may hide an incident", trace));
        if (reading->report.outcome == RunOutcome::failing)
            print_note(fmt::format("warning: {} holds write errors; see wbtrace report", trace));
        for (watch::Entry& entry : reading->entries) {
            if (!reading->counts(entry)) continue;
            entry.trace = trace;
            entries.push_back(std::move(entry));
        }
    }
    if (read == 0 && !traces.empty()) return 1;
    if (const auto since = arguments.since) {
        std::erase_if(entries, [from = unix_now() - *since](const watch::Entry& entry) {
            return entry.dates.to < from;
        });
    }
    const watch::Logbook logbook = watch::logbook_of(std::move(entries), read);
    WBT_CHECK(print_result(arguments.format == "json" ? dump_json(watch::logbook_json(logbook)) + "\n"
                                                      : watch::logbook_text(logbook)));
    return read == traces.size() ? 0 : 1;
}

}  // namespace

void declare_incidents(Command& command) {
    const auto arguments = std::make_shared<IncidentsArguments>();
    command.list("saved", "PATH", arguments->places,
                 "Traces, or directories of them such as watch's --save-dir (default: the current one)");
    command.duration("--since", arguments->since, "Leave out incidents that ended longer ago than this");
    command.choice("--format", {"text", "json"}, arguments->format, "Of the list (default: text)");
    command.footer(
        "Times are local; set TZ for another zone.\n\n"
        "Examples:\n"
        "  sudo wbtrace incidents /var/lib/wbtrace\n"
        "  wbtrace incidents /var/tmp --since 7d --format json");
    command.on_run([arguments] { return run_incidents(*arguments); });
}

}  // namespace wbt
