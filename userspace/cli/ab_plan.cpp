#include <fmt/core.h>

#include <fstream>

#include "analysis/base/scanner.h"
#include "analysis/base/text.h"
#include "userspace/cli/ab_options.h"
#include "userspace/experiment/runner.h"
#include "userspace/workload/presets.h"

namespace wbt {
namespace {

using experiment::SidePlan;

// `both` is the value of the option that stands for the two.
Result<void> settle_pair(experiment::Plan& plan, std::string SidePlan::*part, const char* name,
                         const std::string& both = {}) {
    auto& [before, after] = plan.sides;
    if (!both.empty() && !(before.*part + after.*part).empty())
        return fail_usage(
            fmt::format("--{0} is for both sides, so --before-{0} and --after-{0} do not apply", name));
    if (!both.empty()) before.*part = after.*part = both;
    if ((before.*part).empty() == (after.*part).empty()) return {};
    return fail_usage(fmt::format("--before-{0} and --after-{0} go together", name));
}

Result<void> take_job(const std::string& file, experiment::Plan& plan) {
    // It is passed on inside one argument of a program, quoted several times.
    constexpr std::size_t largest = 32 * kib;
    std::ifstream stream(file, std::ios::binary);
    std::string text(largest + 1, '\0');
    text.resize(stream.read(text.data(), std::ssize(text)).gcount());
    if (!stream.is_open() || stream.bad()) return fail_errno(errno, "cannot read " + file);
    if (text.size() > largest) return fail(fmt::format("{} is larger than {}", file, format_bytes(largest)));
    if (!contains(text, "[") || text.find('\0') != std::string::npos)
        return fail(file + " is no fio job file: it has no [section] in plain text");
    if (text.starts_with("\xef\xbb\xbf")) text.erase(0, 3);
    std::erase(text, '\r');
    plan.job_name = std::filesystem::path(file).filename();
    plan.job = text + "\n";
    plan.sides[0].command = plan.sides[1].command = experiment::fio_command();
    plan.setup =
        plan.setup.empty() ? experiment::fio_setup() : "(" + plan.setup + "\n) && " + experiment::fio_setup();
    return {};
}

Result<void> check_load(const AbOptions& options, const experiment::Plan& plan) {
    const auto& [before, after] = plan.sides;
    const bool sides_have_options = !before.options.empty() || !after.options.empty();
    // The set-up and the command can tell the sides apart by $WBTRACE_SIDE.
    if (!sides_have_options && !plan.boots() && !plan.runs_commands() && plan.setup.empty()) {
        return fail_usage("nothing tells the two sides apart",
                          "give --before and --after, two commands or two kernels: see wbtrace ab --help");
    }
    const bool sets_driver = sides_have_options || !plan.driver_options.empty() || !options.preset.empty() ||
                             !options.like.empty() || options.duration;
    if (plan.runs_commands() && sets_driver) {
        return fail_usage(
            "commands and fio jobs take the driver's place, so --before, --after, --preset, --like, "
            "--duration and "
            "options after -- do not apply");
    }
    if (plan.has_bystander && plan.runs_driver())
        return fail_usage("--bystander does not apply to the driver, whose own commits are timed");
    if (!plan.victims.empty() && options.no_trace)
        return fail_usage("--pid, --comm and --cgroup need a trace");
    return {};
}

Result<void> check_places(const AbOptions& options, const experiment::Plan& plan) {
    const auto& [before, after] = plan.sides;
    if (!plan.user.empty() && (plan.in_guests() || !plan.runs_commands()))
        return fail_usage("--user applies only to commands on a real machine");
    if (plan.in_guests() && !options.path.empty())
        return fail_usage("--path does not apply to guests, which get a disk of their own");
    if (plan.in_guests() && plan.is_remote())
        return fail_usage("kernel images boot in QEMU here, not on the --remote machine",
                          "use --before-boot and --after-boot");
    if (!before.boot.empty() && !plan.is_remote())
        return fail_usage("--before-boot and --after-boot need --remote",
                          "ab cannot outlive a reboot of its own machine");
    if (plan.is_remote() && !options.path.starts_with('/'))
        return fail_usage("--remote needs --path, as an absolute path on that machine");
    const bool has_sysctls = !plan.sysctls_of(0).empty() || !plan.sysctls_of(1).empty();
    const bool sets_guest =
        plan.guest != experiment::GuestPlan() || !(before.kernel_args + after.kernel_args).empty();
    if ((!plan.in_guests() && sets_guest) || (!plan.boots() && has_sysctls)) {
        return fail_usage("sysctls, file system, disk, memory and CPUs can be set only for guests",
                          "give --kernel, or --before-kernel and --after-kernel; wbtrace changes no setting "
                          "of this machine");
    }
    for (const std::size_t side : {0, 1}) {
        for (const std::string& setting : plan.sysctls_of(side)) {
            if (!contains(setting, "=") || setting.starts_with('-'))
                return fail_usage(fmt::format("--sysctl: '{}' is not NAME=VALUE", setting));
        }
    }
    if (plan.guest.memory_bytes < 128 * mib || plan.guest.disk_bytes < 512 * mib)
        return fail_usage("a guest needs --memory of 128MiB and --disk-size of 512MiB at least");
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

void take_guest(const AbOptions& options, experiment::Plan& plan) {
    experiment::GuestPlan& guest = plan.guest;
    if (plan.in_guests() && !(plan.workload + plan.job).empty()) guest.disk = "ssd";
    // So that the page cache fills in the warm-up.
    if (plan.in_guests() && !plan.workload.empty()) guest.memory_bytes = 512 * mib;
    if (!options.file_system.empty()) guest.file_system = options.file_system;
    if (!options.disk.empty()) guest.disk = options.disk;
    guest.disk_bytes = options.disk_bytes.value_or(guest.disk_bytes);
    guest.disk_bytes_per_s = options.disk_bytes_per_s.value_or(guest.disk_bytes_per_s);
    guest.disk_iops = options.disk_iops.value_or(guest.disk_iops);
    guest.memory_bytes = options.memory_bytes.value_or(guest.memory_bytes);
}

Result<experiment::Plan> plan_of(const AbOptions& options, const std::optional<twin::Twin>& twin) {
    constexpr unsigned most_rounds = 1000;
    experiment::Plan plan = options.plan;
    WBT_CHECK(settle_pair(plan, &SidePlan::kernel, "kernel", options.kernel));
    WBT_CHECK(settle_pair(plan, &SidePlan::command, "command", options.command));
    WBT_CHECK(settle_pair(plan, &SidePlan::boot, "boot"));
    if (!options.job_file.empty()) {
        if (plan.runs_commands()) return fail_usage("--job and a command both set the load", "give one");
        WBT_CHECK(take_job(options.job_file, plan));
    }
    if (workload::preset_named(options.preset)) plan.workload = options.preset;
    WBT_CHECK(check_load(options, plan));
    if (twin) take_twin(*twin, plan);
    take_guest(options, plan);
    WBT_CHECK(check_places(options, plan));
    if (!options.path.empty()) plan.path = options.path;
    if (!options.preset.empty() && plan.workload.empty())
        plan.driver_options.insert(plan.driver_options.begin(), {"--preset", options.preset});
    plan.fit_sets_duration = twin && !options.duration;
    plan.duration = options.duration.value_or(plan.duration);
    if (plan.duration < second) return fail_usage("--duration must be a second or more");
    // The kernel takes a new disk for one of 100 MB/s, and its dirty throttling needs this long to learn
    // better.
    plan.warm_up = options.warm_up.value_or(plan.workload.empty() ? plan.warm_up : 16 * second);
    if (!plan.time_limit && !options.rounds && !(plan.workload + plan.job).empty())
        plan.time_limit = 12 * 60 * second;
    plan.rounds = options.rounds.value_or(plan.time_limit ? most_rounds : plan.rounds);
    plan.traced = !options.no_trace;
    plan.prefers_counted_time = options.preset == "rewrite" || !(plan.workload + plan.job).empty();
    return plan;
}

// Gives the parameter one of its values.
Result<void> sweep_to(const std::string& name, const std::string& value, AbOptions& options) {
    experiment::Plan& plan = options.plan;
    const auto store = [](auto parsed, auto& target) -> Result<void> {
        WBT_CHECK(parsed);
        target = *parsed;
        return {};
    };
    const auto choose = [&](bool is_known, std::string& target) -> Result<void> {
        if (!is_known) return fail_usage(fmt::format("--sweep: '{}' is no value of --{}", value, name));
        target = value;
        return {};
    };
    if (name == "fs") return choose(lists("ext4 xfs btrfs", value), options.file_system);
    if (name == "disk")
        return choose(std::ranges::count(experiment::disk_kinds, value, &experiment::DiskKind::name) > 0,
                      options.disk);
    if (name == "preset") return choose(true, options.preset);
    if (name == "disk-speed") return store(parse_size(value), options.disk_bytes_per_s);
    if (name == "disk-iops") return store(Command::parse_integer(value, 0, 10'000'000), options.disk_iops);
    if (name == "flush-time") return store(parse_duration(value), plan.guest.flush_time);
    if (name == "queue-depth") return store(Command::parse_integer(value, 1, 1024), plan.guest.queue_depth);
    if (name == "memory") return store(parse_size(value), options.memory_bytes);
    if (name == "cpus") return store(Command::parse_integer(value, 1, 255), plan.guest.cpus);
    if (contains(name, ".")) {
        plan.sysctls.push_back(name + "=" + value);
    } else if (made_of(name, "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_") && !is_digit(name[0])) {
        plan.environment.push_back(name + "=" + value);
    } else if (!(options.command + options.job_file).empty() || plan.runs_commands()) {
        return fail_usage(fmt::format("--sweep: '{}' is no sysctl, and no option of a guest", name),
                          "a command or a job file takes a variable, whose name is in capitals");
    } else if (std::ranges::any_of(plan.sides, [&](const SidePlan& side) {
                   return lists(side.options, "--" + name) || contains(side.options, "--" + name + "=");
               })) {
        return fail_usage(fmt::format("--sweep: --before or --after sets --{} too", name));
    } else {
        plan.driver_options.insert(plan.driver_options.end(), {"--" + name, value});
    }
    return {};
}

}  // namespace

Result<std::vector<AbStep>> steps_of(const AbOptions& options, const std::optional<twin::Twin>& twin) {
    constexpr std::size_t most_steps = 64;
    if (options.sweep.empty()) {
        WBT_TRY(plan, plan_of(options, twin));
        return std::vector<AbStep>{{"", plan}};
    }
    const std::size_t equals = options.sweep.find('='), start = options.sweep.find_first_not_of('-');
    const auto values = split(std::string_view(options.sweep).substr(equals + 1), ',');
    if (equals == std::string::npos || equals == start || values.empty() || values.size() > most_steps)
        return fail_usage(
            fmt::format("--sweep: '{}' is not NAME=A,B,... with up to {} values", options.sweep, most_steps));
    const std::string name = options.sweep.substr(start, equals - start);
    std::vector<AbStep> steps;
    for (const std::string_view word : values) {
        const std::string value(trim(word));
        AbOptions swept = options;
        swept.plan.is_step = true;
        WBT_CHECK(sweep_to(name, value, swept));
        WBT_TRY(plan, plan_of(swept, twin));
        if (std::ranges::count(steps, name + "=" + value, &AbStep::name) == 0)
            steps.push_back({name + "=" + value, plan});
    }
    return steps;
}

}  // namespace wbt
