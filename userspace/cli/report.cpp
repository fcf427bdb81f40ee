#include <fmt/core.h>
#include <unistd.h>

#include <filesystem>

#include "analysis/output/clock_words.h"
#include "analysis/redaction/redact.h"
#include "analysis/report/builder.h"
#include "userspace/cli/console.h"
#include "userspace/cli/like.h"
#include "userspace/cli/result_file.h"
#include "userspace/cli/tracing.h"
#include "userspace/sys/signals.h"

namespace wbt {
namespace {

struct ReportArguments {
    std::string trace;
    std::vector<std::string> logs;
    LogOptions log_options;
    ReportOptions options;
    std::string format = "text";
    std::string output, zone;
    Depth depth = Depth::usual;
    bool redact = false;
};

Result<void> check_usage(const ReportArguments& arguments) {
    if (arguments.trace.empty() && arguments.logs.empty()) {
        return fail_usage("report needs a trace or a log",
                          "wbtrace report TRACE, or wbtrace report --with LOG");
    }
    const ReportOptions& options = arguments.options;
    if (options.to && *options.to <= options.from.value_or(0))
        return fail_usage("--to must be later than --from");
    if (arguments.trace == "-" && std::ranges::count(arguments.logs, "-") > 0)
        return fail_usage("standard input can be the trace or a log, not both");
    if (arguments.trace == "-" && isatty(STDIN_FILENO) != 0)
        return fail_usage("- reads a trace from standard input, which is a terminal",
                          "name the trace's file");
    if (!arguments.zone.empty()) WBT_CHECK(local_to_unix(0, arguments.zone, "--timezone"));
    if (arguments.format == "perfetto" && (arguments.output.empty() || arguments.output == "-") &&
        isatty(STDOUT_FILENO) != 0) {
        return fail_usage("a Perfetto trace is not text", "add -o FILE");
    }
    return {};
}

Result<Report> analyse(const ReportArguments& arguments, ReportOptions options) {
    if (!arguments.zone.empty()) options.clock_zone = arguments.zone;
    options.keep_senders = arguments.format == "html";
    if (!arguments.logs.empty()) {
        return report_with_logs(arguments.trace, arguments.logs, arguments.log_options, options);
    }
    auto report = report_of_trace(arguments.trace, options);
    std::error_code error;
    if (!report && std::filesystem::is_regular_file(arguments.trace, error) && read_logs({arguments.trace})) {
        return fail(arguments.trace + " is another tool's output, not a trace",
                    "wbtrace report --with " + arguments.trace);
    }
    return report;
}

Result<int> save_fit(const ReportArguments& arguments) {
    if (arguments.trace == "-" || std::ranges::count(arguments.logs, "-") > 0)
        return fail_usage("a fit reads its trace and logs twice, so they must be files");
    WBT_TRY(twin, twin::fit([&](const ReportOptions& options) { return analyse(arguments, options); },
                            arguments.options));
    WBT_TRY(file, ResultFile::open(arguments.output));
    WBT_CHECK(file.finish(fit_text(twin), arguments.format));
    return 0;
}

Result<void> check_range(const Report& report, const ReportOptions& options) {
    if ((!options.from && !options.from_clock && !options.to_clock && !(options.to && report.first_s > 0)) ||
        !report.intervals.empty() || !report.checkpoints.empty() || !report.logs.notices.empty())
        return {};
    const std::string seconds = seconds_words(report.first_s, report.last_s);
    return fail(
        "nothing lies between --from and --to",
        wall_clock_at(report, 0)
            ? fmt::format("the run is from {} to {}, which is {}; a time of day can end in its zone",
                          date_words(report, report.first_s), date_words(report, report.last_s), seconds)
            : "they count from the start of the run, which is " + seconds);
}

Result<int> explain(const ReportArguments& arguments) {
    WBT_CHECK(check_usage(arguments));
    if (arguments.format == "fit") return save_fit(arguments);
    WBT_TRY(report, analyse(arguments, arguments.options));
    report.zone = arguments.zone;
    WBT_CHECK(check_range(report, arguments.options));
    if (arguments.redact) {
        std::vector<std::string> inputs = arguments.logs;
        if (!arguments.trace.empty()) inputs.push_back(arguments.trace);
        report = redact(std::move(report), inputs);
    }
    // These two formats have no place for them.
    if (arguments.format == "csv" || arguments.format == "perfetto") {
        for (const std::string& warning : report.warnings) print_note("warning: " + warning);
    }
    WBT_TRY(file, ResultFile::open(arguments.output));
    const auto write = [&out = file](std::string_view bytes) -> Result<void> {
        if (stop_signal() != 0) return fail("interrupted");
        return out.write(bytes);
    };
    WBT_CHECK(write_report(report, *enum_named<Format>(arguments.format),
                           style_for(file.descriptor(), arguments.depth), write));
    WBT_CHECK(file.finish("", arguments.format));
    return 0;
}

void declare_moment(Command& command, const std::string& name, std::optional<Micros>& into_run,
                    std::optional<ClockTime>& clock, const std::string& help) {
    const auto store = [&](const std::string& word) -> Result<void> {
        clock = parse_clock_time(word);
        if (clock) return {};
        if (const Result<Micros> time = parse_duration(word)) {
            into_run = *time;
            return {};
        }
        return fail_usage("'" + word + "' is not a time",
                          "write it like 860s, 14:02:31 or '2025-03-04 14:02:31 CET'");
    };
    command.custom(name, "TIME", store, help);
}

void declare_logs(Command& command, ReportArguments& arguments) {
    LogOptions& options = arguments.log_options;
    command.repeated("--with", "FILE", arguments.logs,
                     "Output of pgbench, sysbench or fio, or a server's log (repeatable; - is stdin)");
    command.text("--load-start", "TIME", options.load_start,
                 "When a load without dates began: '2025-03-04 10:15:42 UTC', or +2.5s into the trace");
    command.text("--log-timezone", "ZONE", options.log_timezone,
                 "Of the server's log: America/Chicago, +05:30 (default: as it says)");
    command.choice("--fio-unit", {"ns", "us"}, options.fio_unit, "Of a fio log from before 3.18");
    command.choice("--seventh-column", {"lag", "retries"}, options.seventh_column,
                   "Of a pgbench transaction log with seven");
    command.integer("--run", options.run, 1, 1'000'000, "Which run, when the files hold several");
}

}  // namespace

void declare_report(Command& command) {
    const auto arguments = std::make_shared<ReportArguments>();
    command.text("trace", "FILE", arguments->trace,
                 "A trace from record, run or watch (- is standard input)");
    std::vector<std::string> formats = names_of(Format{});
    formats.emplace_back("fit");
    command.choice("--format", formats, arguments->format, "fit is the load, for --like (default: text)");
    declare_result_file(command, arguments->output);
    declare_depth(command, arguments->depth);
    ReportOptions& options = arguments->options;
    declare_moment(command, "--from", options.from, options.from_clock,
                   "Leave out what came before: 860s into the run, 14:02:31, or '2025-03-04 14:02:31 CET'");
    declare_moment(command, "--to", options.to, options.to_clock, "Leave out what came after it");
    command.text("--timezone", "ZONE", arguments->zone,
                 "Show and take times in this zone: local, Europe/Berlin, +05:30 (default: UTC)");
    command.flag("--redact", arguments->redact,
                 "Replace the names of hosts, files and programs, for a public list");
    command.latency("--slower-than", arguments->options.slower_than,
                    "A call that takes longer is a stall (default: as recorded)");
    declare_victims(command, arguments->options.victims);
    declare_logs(command, *arguments);
    command.footer(
        "Examples:\n"
        "  wbtrace report stall.wbt\n"
        "  wbtrace report stall.wbt --from 14:02 --to 14:05 --format html -o stall.html\n"
        "  wbtrace report --with pgbench_log.4211 --with postgresql.log");
    command.on_run([arguments] { return explain(*arguments); });
}

}  // namespace wbt
