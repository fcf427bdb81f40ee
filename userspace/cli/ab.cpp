#include <fmt/chrono.h>

#include <memory>

#include "analysis/compare/metrics.h"
#include "analysis/output/formats.h"
#include "analysis/stats/median.h"
#include "userspace/cli/comparing.h"
#include "userspace/cli/console.h"
#include "userspace/cli/like.h"
#include "userspace/experiment/experiment.h"
#include "userspace/sys/signals.h"
#include "userspace/sys/storage.h"

namespace wbt {
namespace {

struct AbOptions {
    experiment::Plan plan;
    std::string path, preset, like, directory;
    std::optional<Micros> duration;
    // A twin has other defaults for these.
    std::string file_system;
    std::optional<std::uint64_t> disk_bytes, disk_bytes_per_s, disk_iops;
    bool no_trace = false;
    ComparingOptions verdict;
};

Result<void> check_sides(const AbOptions& options) {
    const experiment::Plan& plan = options.plan;
    const auto& [before, after] = plan.sides;
    if (before.kernel.empty() != after.kernel.empty()) {
        return fail_usage("--before-kernel and --after-kernel go together");
    }
    if (before.command.empty() != after.command.empty()) {
        return fail_usage("--before-command and --after-command go together");
    }
    const bool sides_have_options = !before.options.empty() || !after.options.empty();
    if (!sides_have_options && !plan.in_guests() && !plan.runs_commands()) {
        return fail_usage("nothing tells the two sides apart",
                          "give --before and --after, two commands or two kernels: see wbtrace ab --help");
    }
    const bool sets_driver = sides_have_options || !plan.driver_options.empty() || !options.preset.empty() ||
                             !options.like.empty() || options.duration;
    if (plan.runs_commands() && sets_driver) {
        return fail_usage(
            "commands take the driver's place, so --before, --after, --preset, --like, --duration and "
            "options after -- do not apply");
    }
    return {};
}

Result<void> check_places(const AbOptions& options, const experiment::Plan& plan) {
    if (!plan.user.empty() && (plan.in_guests() || !plan.runs_commands())) {
        return fail_usage("--user applies only to commands on this machine");
    }
    if (plan.in_guests() && !options.path.empty()) {
        return fail_usage("--path does not apply to guests, which get a disk of their own");
    }
    if (!plan.in_guests() && plan.guest != experiment::GuestPlan()) {
        return fail_usage(
            "sysctls, file system, disk, memory and CPUs can be set only for guests",
            "give --before-kernel and --after-kernel; wbtrace changes no setting of this machine");
    }
    for (const std::string& setting : plan.guest.sysctls) {
        if (setting.find('=') == std::string::npos || setting.starts_with('-')) {
            return fail_usage(fmt::format("--sysctl: '{}' is not NAME=VALUE", setting));
        }
    }
    if (plan.guest.memory_bytes < 128 * mib || plan.guest.disk_bytes < 512 * mib) {
        return fail_usage("a guest needs --memory of 128MiB and --disk-size of 512MiB at least");
    }
    return {};
}

void take_twin(const twin::Twin& twin, experiment::Plan& plan) {
    plan.fit = fit_text(twin);
    plan.duration = std::max(twin.load.timing.duration, second);
    if (!plan.in_guests()) return;
    experiment::GuestPlan& guest = plan.guest;
    const twin::Traced& traced = twin.traced;
    if (!traced.file_system.empty()) guest.file_system = traced.file_system;
    if (traced.disk_bytes_per_s > 0)
        guest.disk_bytes_per_s = static_cast<std::uint64_t>(traced.disk_bytes_per_s);
    guest.disk_iops = static_cast<std::uint64_t>(traced.disk_requests_per_s);
    guest.disk_bytes = std::max(guest.disk_bytes, (twin.load.disk_bytes() * 3 / 2 / gib + 1) * gib);
}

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

Result<experiment::Plan> plan_of(const AbOptions& options, const std::optional<twin::Twin>& twin) {
    experiment::Plan plan = options.plan;
    if (twin) take_twin(*twin, plan);
    plan.fit_sets_duration = twin && !options.duration;
    experiment::GuestPlan& guest = plan.guest;
    if (!options.file_system.empty()) guest.file_system = options.file_system;
    guest.disk_bytes = options.disk_bytes.value_or(guest.disk_bytes);
    guest.disk_bytes_per_s = options.disk_bytes_per_s.value_or(guest.disk_bytes_per_s);
    guest.disk_iops = options.disk_iops.value_or(guest.disk_iops);
    WBT_CHECK(check_places(options, plan));
    if (!options.path.empty()) plan.path = options.path;
    if (!options.preset.empty())
        plan.driver_options.insert(plan.driver_options.begin(), {"--preset", options.preset});
    plan.duration = options.duration.value_or(plan.duration);
    if (plan.duration < second) return fail_usage("--duration must be a second or more");
    plan.traced = !options.no_trace;
    return plan;
}

// Names what is about to be measured.
Result<std::unique_ptr<experiment::Runner>> announce_runner(const experiment::Plan& plan) {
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

Result<compare::Comparison> run_experiment(const AbOptions& options) {
    WBT_CHECK(check_sides(options));
    if (!options.like.empty() && !options.preset.empty())
        return fail_usage("--like and --preset both set the load", "give one");
    WBT_TRY(twin, read_like(options.like));
    WBT_TRY(plan, plan_of(options, twin));
    catch_stop_signals();
    WBT_TRY(runner, announce_runner(plan));
    const std::string directory = options.directory.empty()
                                      ? fmt::format("ab-{:%Y%m%d-%H%M%S}", fmt::localtime(std::time(nullptr)))
                                      : options.directory;
    ProgressBar bar;
    const experiment::ExperimentObserver observer{
        [&](double fraction, const std::string& label) { bar.show(fraction, label); },
        [&](const std::string& line) {
            bar.clear();
            print_note(line);
        }};
    WBT_TRY(comparison,
            experiment::conduct(plan, *runner, directory, observer, options.verdict.margin_percent));
    if (const std::string unlike = twin ? unlike_words(*twin, comparison) : ""; !unlike.empty())
        comparison.warnings.push_back(unlike);
    return std::move(comparison);
}

void declare_sides(Command& command, experiment::Plan& plan) {
    auto& [before, after] = plan.sides;
    command.text("--before", "OPTIONS", before.options, "The baseline's options of wbtrace run, as one word");
    command.text("--after", "OPTIONS", after.options, "The other side's");
    command.text("--before-command", "COMMAND", before.command,
                 "A shell command to trace in place of the driver; $WBTRACE_DIR is a new directory for it");
    command.text("--after-command", "COMMAND", after.command, "The other side's");
    command.text("--before-kernel", "IMAGE", before.kernel,
                 "A bzImage or an unpacked Debian kernel package, to boot in QEMU");
    command.text("--after-kernel", "IMAGE", after.kernel, "The other side's");
}

void declare_guest(Command& command, AbOptions& options) {
    experiment::GuestPlan& guest = options.plan.guest;
    command.choice("--fs", {"ext4", "xfs", "btrfs"}, options.file_system,
                   "Guests: the file system (default: ext4)");
    command.text("--mount-options", "LIST", guest.mount_options, "Guests: its mount options");
    command.repeated("--sysctl", "NAME=VALUE", guest.sysctls, "Guests: a sysctl to set; may be repeated");
    command.size("--disk-speed", options.disk_bytes_per_s,
                 "Guests: what the disk writes in a second; 0 is no limit (default: 20MiB, or as traced)");
    command.integer("--disk-iops", options.disk_iops, 0, 10'000'000,
                    "Guests: its writes in a second (default: no limit)");
    command.size("--disk-size", options.disk_bytes,
                 "Guests: its size, as a sparse file in $TMPDIR (default: 8GiB)");
    command.size("--memory", guest.memory_bytes, "Guests: memory (default: 1GiB)");
    command.integer("--cpus", guest.cpus, 1, 255, "Guests: CPUs (default: 2)");
}

}  // namespace

void declare_ab(Command& command) {
    const auto options = std::make_shared<AbOptions>();
    experiment::Plan& plan = options->plan;
    declare_sides(command, plan);
    command.text("--path", "DIR", options->path,
                 "Where to run on this machine (default: the current directory)");
    command.text("--preset", "NAME", options->preset, "The driver's preset for both sides");
    declare_like(command, options->like);
    command.integer("--rounds", plan.rounds, 1, 1000, "Runs of each side (default: 6)");
    command.duration("--duration", options->duration, "Length of each run of the driver (default: 10s)");
    command.duration(
        "--warm-up", plan.warm_up,
        "Unmeasured load before each (default: 2s); commands get one unmeasured run unless it is 0");
    command.duration(
        "--timeout", plan.timeout,
        "A run that takes longer is broken (default: none; for guests 10min more than the load)");
    command.text("-o,--output", "DIR", options->directory,
                 "Where to keep the runs; an experiment that is there is resumed (default: ab-DATE-TIME)");
    command.flag("--no-trace", options->no_trace, "Measure only the load, which needs no root");
    command.text("--user", "USER", plan.user, "Who runs the commands (default: who called sudo)");
    declare_guest(command, *options);
    declare_comparing_options(command, options->verdict);
    command.trailing(plan.driver_options);
    command.footer(
        "Words after -- are options of wbtrace run for both sides.\n\n"
        "Examples:\n"
        "  sudo wbtrace ab --path /data --before '--clients 4' --after '--clients 16'\n"
        "  sudo wbtrace ab --path /data --before-command ./old.sh --after-command ./new.sh\n"
        "  wbtrace ab --before-kernel bzImage.old --after-kernel bzImage.new --preset rewrite");
    command.on_run([options] { return deliver_comparison(run_experiment(*options), options->verdict); });
}

}  // namespace wbt
