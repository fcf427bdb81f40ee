#include <fmt/core.h>
#include <unistd.h>

#include <ctime>

#include "analysis/base/text.h"
#include "userspace/cli/console.h"
#include "userspace/cli/tracing.h"
#include "userspace/doctor/checks.h"
#include "userspace/sys/files.h"
#include "userspace/sys/machine.h"

namespace wbt {
namespace {

using doctor::Check;
using doctor::Status;

struct DoctorArguments {
    std::vector<std::string> paths;
    std::string format = "text";
    std::string bug_report;
};

std::string checks_text(const Metadata& machine, const std::vector<Check>& checks, bool can_record) {
    const std::size_t width = terminal_width(STDOUT_FILENO);
    std::string text;
    for (const Check& check : checks) {
        text += wrap(fmt::format("{:<9}", name_of(check.status)), printable(check.finding), width);
        if (!check.remedy.empty()) text += wrap("         try: ", printable(check.remedy), width);
    }
    return text + fmt::format("\nwbtrace {} record here, on Linux {}.\n", can_record ? "can" : "cannot",
                              printable(machine.kernel));
}

std::string checks_json(const Metadata& machine, const std::vector<Check>& checks, bool can_record) {
    Json list = Json::array();
    for (const Check& check : checks) {
        list.push_back({{"name", check.name},
                        {"status", name_of(check.status)},
                        {"finding", check.finding},
                        {"remedy", or_null(check.remedy)}});
    }
    return dump_json({{"schema", json_schema},
                      {"can_record", can_record},
                      {"kernel", machine.kernel},
                      {"checks", list},
                      {"file_systems", file_systems_json(machine)},
                      {"settings", shown_settings(machine)}}) +
           "\n";
}

Check write_bug_report(std::string path, const std::string& text) {
    if (path.empty()) path = fmt::format("wbtrace-bug-report-{}-{}.txt", std::time(nullptr), getpid());
    if (const auto written = write_new_file(path, text); !written) {
        return {"bug_report", Status::warning, "no bug report was written: " + written.error().message,
                "give --bug-report a new file in a directory that you can write to"};
    }
    return {"bug_report", Status::ok, "wrote a bug report, with no private names in it, to " + path};
}

Result<int> examine(const DoctorArguments& arguments) {
    WBT_TRY(storage, describe_storage(arguments.paths));
    const Metadata machine = describe_machine(storage);
    print_subject(machine);
    const DirtyMemory dirty = read_dirty_memory().value_or(DirtyMemory{});
    std::vector<Refusal> refusals;
    std::vector<Check> checks =
        doctor::check_tracing(storage, [&](const Refusal& refusal) { refusals.push_back(refusal); });
    const bool can_record = std::ranges::count(checks, Status::problem, &Check::status) == 0;
    if (!refusals.empty() || !arguments.bug_report.empty())
        checks.push_back(
            write_bug_report(arguments.bug_report, doctor::bug_report(machine, checks, refusals)));
    for (Check& check : doctor::check_settings(machine, dirty.background_threshold, dirty.threshold))
        checks.push_back(std::move(check));
    WBT_CHECK(
        print_result((arguments.format == "json" ? checks_json : checks_text)(machine, checks, can_record)));
    return can_record ? 0 : 1;
}

}  // namespace

void declare_doctor(Command& command) {
    const auto arguments = std::make_shared<DoctorArguments>();
    command.repeated("--path", "DIR", arguments->paths,
                     "Check the file system of this directory (repeatable; default: the current one)");
    command.choice("--format", {"text", "json"}, arguments->format, "Of the result (default: text)");
    command.text("--bug-report", "FILE", arguments->bug_report,
                 "Write the bug report to this new file, even if nothing was refused");
    command.footer(
        "It changes no setting. If the kernel refuses a program, it writes wbtrace-bug-report-*.txt here.\n"
        "The exit status is 1 when something stops `wbtrace record`.");
    command.on_run([arguments] { return examine(*arguments); });
}

}  // namespace wbt
