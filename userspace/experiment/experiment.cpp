#include "userspace/experiment/experiment.h"

#include <fmt/core.h>

#include <algorithm>

#include "analysis/base/text.h"
#include "analysis/compare/read_runs.h"
#include "userspace/experiment/results_directory.h"
#include "userspace/sys/clock.h"
#include "userspace/sys/signals.h"
#include "userspace/vm/host_tools.h"

namespace wbt::experiment {
namespace {

namespace fs = std::filesystem;

// The number of rounds and the time limit are left out, so that they can be raised on resuming.
ResultsDirectory::Identity identity_of(const Plan& plan, const Runner& runner) {
    std::error_code error;
    ResultsDirectory::Identity identity{
        {"driver options", vm::shell_line(plan.driver_options)},
        {"fit", plan.fit},
        {"duration", format_ms(to_ms(plan.duration))},
        {"warm-up", format_ms(to_ms(plan.warm_up))},
        {"tracing", plan.traced ? "on" : "off"},
        {"user", plan.user},
        {"path", plan.in_guests() ? "" : fs::canonical(plan.path, error).string()},
        {"guest", runner.setup()},
        {"guest disk size", plan.in_guests() ? format_bytes(plan.guest.disk_bytes) : ""}};
    for (std::size_t side = 0; side < side_names.size(); ++side) {
        const std::string name = side_names[side];
        identity[name + " options"] = plan.sides[side].options;
        identity[name + " command"] = plan.sides[side].command;
        identity[name + " kernel"] = runner.kernel_image(side);
    }
    return identity;
}

// A command's load is what it printed, if that is known output. Otherwise its time is what counts.
Result<compare::Run> read_command_run(const std::string& stem, bool traced) {
    auto printed = compare::read_runs(stem + output_ending);
    if (printed && printed->size() > 1) return fail("the command printed the results of several runs");
    if (!traced) {
        if (printed) return printed->front();
        return fail("without a trace, the command must print pgbench's output or wbtrace's JSON: " +
                    printed.error().message);
    }
    WBT_TRY(traces, compare::read_runs(stem + trace_ending));
    compare::Run& run = traces.front();
    if (printed) return compare::with_load(std::move(run), std::move(printed->front()));
    run.figures["elapsed"] = run.duration_s;
    return run;
}

// A panic's first lines name its cause; otherwise the last lines matter most.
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

class Experiment {
  public:
    Experiment(const Plan& plan, Runner& runner, const ResultsDirectory& directory,
               const ExperimentObserver& observer)
        : plan_(plan), runner_(runner), directory_(directory), observer_(observer) {}

    Result<void> run() {
        const std::vector<Slot> slots = slots_to_run();
        const auto count = static_cast<double>(slots.size());
        const Micros start = trace_now();
        double done = 0;
        for (const Slot slot : slots) {
            const Micros slot_start = trace_now();
            const double expected_s =
                done > 0 ? to_seconds(slot_start - start) / done : to_seconds(plan_.warm_up + plan_.duration);
            std::string label =
                slot.round == 0 ? "warm-up" : fmt::format("round {} of {}", slot.round, plan_.rounds);
            label += fmt::format(", {}", side_names[slot.side]);
            if (done > 0) label += fmt::format(", about {:.0f} s left", expected_s * (count - done));
            const auto show = [&] {
                const double part = std::min(to_seconds(trace_now() - slot_start) / expected_s, 0.95);
                observer_.on_progress((done + part) / count, label);
            };
            show();
            WBT_CHECK(run_slot(slot, show));
            ++done;
        }
        return {};
    }

    Result<compare::Comparison> comparison(double margin_percent) const {
        std::array<std::vector<compare::Run>, 2> sides;
        for (const Slot slot : schedule(plan_.rounds, directory_.seed())) {
            WBT_TRY(run, read_run(directory_.path(), slot));
            if (plan_.in_guests()) run.facts["kernel image"] = runner_.kernel_image(slot.side);
            if (plan_.runs_commands()) run.facts["command"] = plan_.sides[slot.side].command;
            sides[slot.side].push_back(std::move(run));
        }
        WBT_TRY(result, compare::compare_runs(std::move(sides[0]), std::move(sides[1]), margin_percent));
        result.setup = "The rounds were interleaved in random order.";
        if (!plan_.runs_commands()) {
            result.setup +=
                fmt::format(" Load: wbtrace run{}{}{} for {}{:g} s after {:g} s of warm-up.",
                            plan_.fit.empty() ? "" : " --like TRACE", plan_.driver_options.empty() ? "" : " ",
                            vm::shell_line(plan_.driver_options), plan_.fit_sets_duration ? "at least " : "",
                            to_seconds(plan_.duration), to_seconds(plan_.warm_up));
        }
        if (plan_.in_guests()) result.setup += " " + runner_.setup();
        return std::move(result);
    }

  private:
    std::vector<Slot> slots_to_run() const {
        std::vector<Slot> slots = schedule(plan_.rounds, directory_.seed());
        if (const auto done = std::erase_if(slots, [&](Slot slot) { return directory_.has(slot.name()); })) {
            observer_.on_note(fmt::format("resuming: {} of {} runs are done", done, 2 * plan_.rounds));
        }
        // The driver warms up in every run, and a guest keeps nothing from one run to the next.
        if (!slots.empty() && plan_.runs_commands() && !plan_.in_guests() && plan_.warm_up > 0) {
            slots.insert(slots.begin(), {{0, 0}, {0, 1}});
        }
        return slots;
    }

    Result<void> run_slot(Slot slot, const std::function<void()>& on_tick) {
        WBT_TRY(results, vm::ScratchDirectory::create(directory_.path()));
        auto end = runner_.run({slot, directory_.seed(), results.path(), on_tick});
        // An interrupted run ends cleanly, but is too short to count.
        if (stop_signal() != 0) return fail("interrupted", how_to_resume());
        WBT_CHECK(end);
        if (end->status == 0 && end->trouble.empty()) {
            if (const auto run = read_run(results.path(), slot); !run) end->trouble = run.error().message;
        }
        if (end->status != 0 || !end->trouble.empty()) return report_broken(results.path(), slot, *end);
        return slot.round == 0 ? Result<void>() : directory_.keep(results.path(), slot.name(), slot.name());
    }

    Result<compare::Run> read_run(const fs::path& directory, Slot slot) const {
        const std::string stem = directory / slot.name();
        if (plan_.runs_commands()) return read_command_run(stem, plan_.traced);
        WBT_TRY(runs, compare::read_runs(stem + trace_ending));
        return runs.front();
    }

    Failure report_broken(const fs::path& results, Slot slot, const RunEnd& end) const {
        const std::string name = directory_.name_for_broken(slot.name());
        if (const auto kept = directory_.keep(results, slot.name(), name); !kept)
            return Failure(kept.error());
        for (const char* ending : {log_ending, console_ending}) {
            if (ending == console_ending && end.trouble.empty()) continue;
            const fs::path file = directory_.path() / (name + ending);
            const std::vector<std::string> lines = telling_lines(file);
            if (!lines.empty()) observer_.on_note(fmt::format("from {}:", file.string()));
            for (const std::string& line : lines) observer_.on_note("  | " + line);
        }
        if (!plan_.runs_commands() && end.status == 2) {
            return fail_usage(
                fmt::format("the driver refused the options of the {} side", side_names[slot.side]),
                "wbtrace run --help");
        }
        const std::string why =
            end.trouble.empty() ? fmt::format("it exited with status {}", end.status) : end.trouble;
        return fail(fmt::format("run {} broke: {}", slot.name(), why), how_to_resume());
    }

    std::string how_to_resume() const {
        const auto done = std::ranges::count_if(schedule(plan_.rounds, directory_.seed()),
                                                [&](Slot slot) { return directory_.has(slot.name()); });
        return fmt::format("the same command with -o {} resumes; {} of {} runs are kept there",
                           shell_quoted(directory_.path().string()), done, 2 * plan_.rounds);
    }

    const Plan& plan_;
    Runner& runner_;
    const ResultsDirectory& directory_;
    const ExperimentObserver& observer_;
};

}  // namespace

Result<compare::Comparison> conduct(const Plan& plan, Runner& runner, const std::string& directory,
                                    const ExperimentObserver& observer, double margin_percent) {
    WBT_TRY(results, ResultsDirectory::open(directory, identity_of(plan, runner)));
    observer.on_note("keeping every run in " + directory);
    Experiment experiment(plan, runner, results, observer);
    WBT_CHECK(experiment.run());
    return experiment.comparison(margin_percent);
}

}  // namespace wbt::experiment
