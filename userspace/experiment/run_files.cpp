#include "userspace/experiment/run_files.h"

#include <fcntl.h>
#include <fmt/format.h>

#include "analysis/base/scanner.h"
#include "analysis/base/text.h"
#include "analysis/compare/read_runs.h"
#include "userspace/experiment/runner.h"
#include "userspace/sys/files.h"

namespace wbt::experiment {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view time_label = "wbtrace ab: the run took ";

// A command's load is what it printed, if that is known output. Otherwise its time is what counts.
Result<compare::Run> with_output(const Plan& plan, compare::Run run, const std::string& file) {
    auto printed = compare::read_runs(file);
    if (printed && printed->size() > 1) return fail("the command printed the results of several runs");
    if (!printed && !plan.job.empty()) return fail("fio printed no results: " + printed.error().message);
    if (!printed && !plan.traced) {
        return fail(
            "without a trace, the command must print pgbench's output, fio's, sysbench's, metric lines or "
            "wbtrace's JSON: " +
            printed.error().message);
    }
    const bool has_load = printed && printed->front().has_load();
    if (std::error_code error; !printed && fs::file_size(file, error) > 0) {
        run.warnings.emplace_back(
            "no result was recognised in the command's output, so its elapsed time counts");
    }
    if (!has_load && plan.traced) run.figures["elapsed"] = run.duration_s;
    return printed ? compare::joined(std::move(run), std::move(printed->front())) : run;
}

void add_facts_of_side(const Plan& plan, std::size_t side, compare::Run& run) {
    const SidePlan& own = plan.sides[side];
    if (plan.runs_commands()) run.facts["command"] = own.command;
    if (!plan.workload.empty()) run.facts["options"] = own.options;
    if (plan.in_guests()) run.facts["kernel arguments"] = own.kernel_args;
    if (plan.boots()) run.facts["sysctls"] = fmt::format("{}", fmt::join(own.sysctls, " "));
}

void warn_of_absent_code(const Plan& plan, compare::Run& run) {
    std::vector<std::string> absent;
    for (const auto& [name, value] : run.facts) {
        if (name.starts_with("CONFIG_") && value == "n") absent.push_back(name);
    }
    if (plan.boots() && !absent.empty()) {
        run.warnings.push_back(fmt::format("the kernel lacks {}, so a patch to that code does nothing in it",
                                           fmt::join(absent, ", ")));
    }
}

}  // namespace

Result<compare::Run> read_run(const Plan& plan, const fs::path& directory, Slot slot) {
    const std::string stem = directory / slot.name();
    compare::Run run{.file = stem + (plan.runs_commands() ? output_ending : trial_ending)};
    if (plan.traced || plan.runs_driver()) {
        WBT_TRY(traces, compare::read_runs(stem + trace_ending, plan.victims));
        run = std::move(traces.front());
    }
    // An experiment that an earlier version began has none.
    if (std::error_code error; !plan.workload.empty() || fs::exists(stem + trial_ending, error)) {
        WBT_TRY(trials, compare::read_runs(stem + trial_ending));
        run = compare::joined(std::move(run), std::move(trials.front()));
    }
    if (plan.is_remote())
        run.facts["kernel build"] = valid_utf8(read_kernel_file(stem + kernel_ending).value_or(""));
    add_facts_of_side(plan, slot.side, run);
    warn_of_absent_code(plan, run);
    return plan.runs_commands() ? with_output(plan, std::move(run), stem + output_ending) : run;
}

Result<void> note_time_taken(const fs::path& log, Micros time) {
    const UniqueFd file(open(log.c_str(), O_WRONLY | O_APPEND | O_NOFOLLOW | O_CLOEXEC));
    return write_all(file.get(), fmt::format("\n{}{:.3f} s\n", time_label, to_seconds(time)), log);
}

Micros time_taken(const fs::path& log) {
    const std::string text = read_kernel_file(log).value_or("");
    const std::string_view last_line = std::string_view(text).substr(text.rfind('\n') + 1);
    return std::llround(number_after(last_line, time_label).value_or(0) * second);
}

std::vector<std::string> telling_lines(const fs::path& file) {
    constexpr std::ptrdiff_t most = 25;
    const std::string text = read_kernel_file(file).value_or("");
    const std::vector<std::string_view> lines = split(text, '\n');
    auto first = std::ranges::find_if(lines, [](std::string_view line) {
        return line.find("Kernel panic") != line.npos || line.find("BUG: ") != line.npos ||
               line.find("kernel BUG") != line.npos || line.find("Oops") != line.npos;
    });
    if (first == lines.end()) first -= std::min(most, std::ssize(lines));
    std::vector<std::string> chosen;
    for (auto line = first; line != lines.end() && line - first < most; ++line) {
        chosen.emplace_back(trim(line->substr(0, 300)));
    }
    return chosen;
}

}  // namespace wbt::experiment
