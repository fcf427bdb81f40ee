#include <unistd.h>

#include <filesystem>

#include "analysis/redaction/redact.h"
#include "analysis/report/builder.h"
#include "userspace/cli/console.h"
#include "userspace/cli/like.h"
#include "userspace/cli/tracing.h"
#include "userspace/sys/files.h"

namespace wbt {
namespace {

struct ReportArguments {
    std::string trace;
    std::vector<std::string> logs;
    LogOptions log_options;
    ReportOptions options;
    std::string format = "text";
    std::string output;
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
    if (arguments.format == "perfetto" && arguments.output.empty() && isatty(STDOUT_FILENO) != 0) {
        return fail_usage("a Perfetto trace is not text", "add -o FILE");
    }
    return {};
}

Result<Report> analyse(const ReportArguments& arguments, const ReportOptions& options) {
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
    if (std::ranges::count(arguments.logs, "-") > 0)
        return fail_usage("a fit reads its logs twice, so they must be files");
    WBT_TRY(twin, twin::fit([&](const ReportOptions& options) { return analyse(arguments, options); },
                            arguments.options));
    const std::string text = fit_text(twin);
    WBT_CHECK(arguments.output.empty() ? print_result(text) : write_new_file(arguments.output, text));
    return 0;
}

Result<int> explain(const ReportArguments& arguments) {
    WBT_CHECK(check_usage(arguments));
    if (arguments.format == "fit") return save_fit(arguments);
    WBT_TRY(report, analyse(arguments, arguments.options));
    if (arguments.options.from && report.intervals.empty() && report.checkpoints.empty() &&
        report.logs.notices.empty()) {
        return fail("nothing lies between --from and --to",
                    "they count from the start of the run, as the report's times do");
    }
    if (arguments.redact) {
        std::vector<std::string> inputs = arguments.logs;
        if (!arguments.trace.empty()) inputs.push_back(arguments.trace);
        report = redact(std::move(report), inputs);
    }
    // These two formats have no place for them.
    if (arguments.format == "csv" || arguments.format == "perfetto") {
        for (const std::string& warning : report.warnings) print_note("warning: " + warning);
    }
    const bool to_file = !arguments.output.empty();
    WBT_TRY(file, to_file ? create_output_file(arguments.output) : Result<UniqueFd>());
    const int fd = to_file ? file.get() : STDOUT_FILENO;
    const auto write = [&](std::string_view bytes) {
        return write_all(fd, bytes, to_file ? arguments.output : "the result");
    };
    WBT_CHECK(write_report(report, *enum_named<Format>(arguments.format), style_for(fd), write));
    for (const std::string format : {"html", "json", "csv"}) {
        if (arguments.format == "text" && arguments.output.ends_with("." + format))
            print_note("warning: that file holds text; for " + format + ", add --format " + format);
    }
    return 0;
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
    command.text("trace", "FILE", arguments->trace, "A trace from record, run or watch");
    std::vector<std::string> formats = names_of(Format{});
    formats.emplace_back("fit");
    command.choice("--format", formats, arguments->format, "fit is the load, for --like (default: text)");
    command.text("-o,--output", "FILE", arguments->output, "Write to this new file (default: stdout)");
    command.duration("--from", arguments->options.from, "Leave out what came before this time into the run");
    command.duration("--to", arguments->options.to, "Leave out what came after it");
    command.flag("--redact", arguments->redact,
                 "Replace the names of hosts, files and programs, for a public list");
    command.duration("--slower-than", arguments->options.slower_than,
                     "A call that takes longer is a stall (default: as recorded)");
    declare_victims(command, arguments->options.victims);
    declare_logs(command, *arguments);
    command.footer(
        "Examples:\n"
        "  wbtrace report stall.wbt\n"
        "  wbtrace report stall.wbt --from 860s --to 880s --format html -o stall.html\n"
        "  wbtrace report --with pgbench_log.4211 --with postgresql.log");
    command.on_run([arguments] { return explain(*arguments); });
}

}  // namespace wbt
