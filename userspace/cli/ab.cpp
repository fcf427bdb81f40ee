#include <fmt/chrono.h>

#include <memory>

#include "analysis/compare/metrics.h"
#include "analysis/output/formats.h"
#include "analysis/stats/median.h"
#include "userspace/cli/ab_options.h"
#include "userspace/cli/console.h"
#include "userspace/experiment/experiment.h"
#include "userspace/experiment/results_directory.h"
#include "userspace/sys/signals.h"
#include "userspace/sys/storage.h"
#include "userspace/workload/presets.h"

namespace wbt {
namespace {

// Empty when a side stalled as the original did, or that cannot be told.
std::string unlike_words(const twin::Twin& twin, const compare::Comparison& comparison) {
    const auto& original = twin.traced.figures.worst_ms;
    if (!original || twin.gaps.contains(twin::Gap::no_stall)) return {};
    std::vector<double> medians;
    for (const auto* side : {&comparison.before, &comparison.after}) {
        std::vector<double> worst;
        for (const compare::Run& run : *side)
            worst.push_back(compare::figure_or_zero(run.figures, "latency_max"));
        medians.push_back(upper_median(worst));
        if (twin::is_alike(medians.back(), *original)) return {};
    }
    return fmt::format(
        "neither side reproduces the traced stall: their worst commits were {} and {}, and the original's {}",
        format_ms(medians[0]), format_ms(medians[1]), format_ms(*original));
}

// Names what is about to be measured.
Result<std::unique_ptr<experiment::Runner>> announce_runner(const experiment::Plan& plan) {
    if (plan.is_remote()) return experiment::remote_runner(plan);
    std::error_code error;
    const std::string program = std::filesystem::canonical("/proc/self/exe", error);
    if (error) return fail_errno(error.value(), "cannot find wbtrace's own file");
    if (plan.in_guests()) {
        WBT_TRY(runner, experiment::guest_runner(plan, program));
        print_note(runner->setup());
        return std::move(runner);
    }
    WBT_TRY(storage, describe_storage({plan.path}));
    for (const std::string& line :
         storage_lines({.file_systems = storage.file_systems, .disks = storage.disks})) {
        print_note(line);
    }
    return experiment::host_runner(plan, program);
}

Result<compare::Comparison> run_step(const experiment::Plan& plan, const std::string& directory,
                                     const compare::Terms& terms) {
    WBT_TRY(runner, announce_runner(plan));
    if (plan.is_step)
        WBT_CHECK(experiment::ResultsDirectory::create(std::filesystem::path(directory).parent_path()));
    ProgressBar bar;
    const experiment::ExperimentObserver observer{
        [&](double fraction, const std::string& label) { bar.show(fraction, label); },
        [&](const std::string& line) {
            bar.clear();
            print_note(line);
        }};
    return experiment::conduct(plan, *runner, directory, observer, terms);
}

Result<compare::Comparison> run_experiment(const AbOptions& options) {
    if (!options.like.empty() && !options.preset.empty())
        return fail_usage("--like and --preset both set the load", "give one");
    WBT_TRY(twin, read_like(options.like));
    WBT_TRY(steps, steps_of(options, twin));
    catch_stop_signals();
    const std::string directory = options.directory.empty()
                                      ? fmt::format("ab-{:%Y%m%d-%H%M%S}", fmt::localtime(std::time(nullptr)))
                                      : options.directory;
    compare::Terms terms = options.verdict.terms;
    terms.risk_share = 1 / static_cast<double>(steps.size());
    std::vector<compare::Comparison> results;
    for (const auto& [name, plan] : steps) {
        std::string folder = name;
        std::ranges::replace(folder, '/', '_');
        terms.guards = workload::preset_named(plan.workload).value_or(workload::Preset()).guards;
        WBT_TRY(result, run_step(plan, plan.is_step ? directory + "/" + folder : directory, terms));
        if (const std::string unlike = twin ? unlike_words(*twin, result) : ""; !unlike.empty())
            result.warnings.push_back(unlike);
        if (!plan.is_step) return std::move(result);
        result.step = name;
        results.push_back(std::move(result));
    }
    return compare::join_steps(std::move(results));
}

}  // namespace

void declare_ab(Command& command) {
    const auto options = std::make_shared<AbOptions>();
    declare_ab_options(command, *options);
    command.footer(
        "Words after -- are options of wbtrace run for both sides. ab's presets take --block-size, "
        "--file-size and "
        "--jobs there.\n\n"
        "Examples:\n"
        "  sudo wbtrace ab --path /data --before '--clients 4' --after '--clients 16'\n"
        "  sudo wbtrace ab --path /data --before-command ./old.sh --after-command ./new.sh\n"
        "  wbtrace ab --before-kernel bzImage.old --after-kernel bzImage.new --preset stream\n"
        "  wbtrace ab --kernel bzImage --after-sysctl vm.dirty_ratio=5 --job mixed.fio");
    command.on_run([options] { return deliver_comparison(run_experiment(*options), options->verdict); });
}

}  // namespace wbt
