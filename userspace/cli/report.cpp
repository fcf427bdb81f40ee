#include <unistd.h>

#include "analysis/render/json.h"
#include "analysis/report/builder.h"
#include "userspace/cli/console.h"
#include "userspace/cli/tracing.h"

namespace wbt {
namespace {

struct ReportArguments {
    std::string trace;
    ReportOptions options;
    std::string format = "text";
};

Result<int> explain(const ReportArguments& arguments) {
    if (arguments.trace.empty()) return fail_usage("report needs a trace", "wbtrace report FILE");
    WBT_TRY(report, report_of_trace(arguments.trace, arguments.options));
    WBT_CHECK(print_result(arguments.format == "json" ? dump_json(report_json(report)) + "\n"
                                                      : render_text(report, style_for(STDOUT_FILENO))));
    return 0;
}

}  // namespace

void declare_report(Command& command) {
    const auto arguments = std::make_shared<ReportArguments>();
    command.text("trace", "FILE", arguments->trace, "A trace from record, run or watch");
    command.duration("--slower-than", arguments->options.slower_than,
                     "A call that takes longer is a stall (default: as recorded)");
    declare_victims(command, arguments->options.victims);
    command.choice("--format", {"text", "json"}, arguments->format, "(default: text)");
    command.on_run([arguments] { return explain(*arguments); });
}

}  // namespace wbt
