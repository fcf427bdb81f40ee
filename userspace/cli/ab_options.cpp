#include "userspace/cli/ab_options.h"

#include "userspace/cli/tracing.h"

namespace wbt {
namespace {

void declare_sides(Command& command, AbOptions& options) {
    auto& [before, after] = options.plan.sides;
    command.text("--before", "OPTIONS", before.options,
                 "The baseline's options of wbtrace run or the preset, as one word");
    command.text("--after", "OPTIONS", after.options, "The other side's");
    command.text("--before-command", "COMMAND", before.command,
                 "A shell command to trace in place of the driver; $WBTRACE_DIR is a new directory for it");
    command.text("--after-command", "COMMAND", after.command, "The other side's");
    command.text("--before-kernel", "IMAGE", before.kernel,
                 "A bzImage or an unpacked Debian kernel package, to boot in QEMU");
    command.text("--after-kernel", "IMAGE", after.kernel, "The other side's");
    command.text("--kernel", "IMAGE", options.kernel, "One for both sides");
    command.text("--before-kernel-args", "WORDS", before.kernel_args, "Added to that kernel's command line");
    command.text("--after-kernel-args", "WORDS", after.kernel_args, "The other side's");
    command.repeated("--before-sysctl", "NAME=VALUE", before.sysctls, "As --sysctl, for the baseline only");
    command.repeated("--after-sysctl", "NAME=VALUE", after.sysctls, "The other side's");
    command.text("--before-boot", "COMMAND", before.boot,
                 "A shell command that restarts the --remote machine with the baseline's kernel");
    command.text("--after-boot", "COMMAND", after.boot, "The other side's");
}

void declare_load(Command& command, AbOptions& options) {
    experiment::Plan& plan = options.plan;
    command.text(
        "--preset", "NAME", options.preset,
        "The load: stream, small-files, reader, cgroups, mmap, dontcache, or a preset of wbtrace run");
    declare_like(command, options.like);
    command.text("--job", "FILE", options.job_file, "A fio job file to run in place of the driver");
    command.text("--command", "COMMAND", options.command, "As --before-command, for both sides");
    command.text("--setup", "COMMAND", plan.setup, "A shell command to run before each run, unmeasured");
    command.flag("--bystander", plan.has_bystander,
                 "Time a process that commits one page now and then, beside the load");
    command.text("--sweep", "NAME=A,B,...", options.sweep,
                 "Repeat the experiment for each value of a sysctl, a VARIABLE, or an option of the guest or "
                 "the load");
    command.duration("--duration", options.duration,
                     "Length of each run of the driver or the preset (default: 10s)");
    command.duration(
        "--warm-up", options.warm_up,
        "Unmeasured load before each (default: 2s, or 16s for ab's presets); commands get one unmeasured "
        "run unless it is 0");
    command.text("--user", "USER", plan.user, "Who runs the commands (default: who called sudo)");
    declare_victims(command, plan.victims);
}

void declare_guest(Command& command, AbOptions& options) {
    experiment::GuestPlan& guest = options.plan.guest;
    std::vector<std::string> disks;
    for (const experiment::DiskKind& kind : experiment::disk_kinds) disks.emplace_back(kind.name);
    command.choice("--fs", {"ext4", "xfs", "btrfs"}, options.file_system,
                   "Guests: the file system (default: ext4)");
    command.text("--mkfs-options", "WORDS", guest.mkfs_options, "Guests: options of its mkfs");
    command.text("--mount-options", "LIST", guest.mount_options, "Guests: its mount options");
    command.text("--kernel-args", "WORDS", guest.kernel_args, "Guests: added to the kernel's command line");
    command.repeated("--sysctl", "NAME=VALUE", options.plan.sysctls,
                     "Guests, and a machine that ab boots: a sysctl to set; may be repeated");
    command.choice("--disk", disks, options.disk,
                   "Guests: the kind of disk (default: plain, or ssd for ab's presets and --job)");
    command.size("--disk-speed", options.disk_bytes_per_s,
                 "Guests: what the disk moves in a second; 0 is no limit (default: 20MiB, or as traced)");
    command.integer("--disk-iops", options.disk_iops, 0, 10'000'000,
                    "Guests: its requests in a second (default: no limit)");
    command.latency("--flush-time", guest.flush_time,
                    "Guests: what a flush of its cache takes (default: by --disk)");
    command.integer("--queue-depth", guest.queue_depth, 1, 1024,
                    "Guests: the requests that it holds (default: by --disk)");
    command.size("--disk-size", options.disk_bytes,
                 "Guests: its size, as a sparse file in $TMPDIR (default: 8GiB)");
    command.size("--memory", options.memory_bytes,
                 "Guests: memory (default: 1GiB, or 512MiB for ab's presets)");
    command.choice("--clock", {"host", "instructions"}, guest.clock,
                   "Guests: what their time goes by; instructions keeps the host's noise out (default: host, "
                   "but without KVM "
                   "instructions for ab's presets, rewrite and --job)");
    command.integer("--cpus", guest.cpus, 1, 255, "Guests: CPUs (default: 2 under KVM, else 1)");
}

}  // namespace

void declare_ab_options(Command& command, AbOptions& options) {
    experiment::Plan& plan = options.plan;
    declare_sides(command, options);
    declare_load(command, options);
    command.text("--path", "DIR", options.path,
                 "Where to run on a real machine (default: the current directory)");
    command.integer("--rounds", options.rounds, 1, 1000,
                    "Runs of each side (default: 6); with --time-limit, the most");
    command.duration(
        "--time-limit", plan.time_limit,
        "Go on until the verdict is certain, or for this long (default: 12min for ab's presets and --job)");
    command.duration("--timeout", plan.timeout,
                     "A run that takes longer is broken (default: 10min beyond --warm-up and --duration in a "
                     "guest, or 30min on "
                     "another machine)");
    command.text("-o,--output", "DIR", options.directory,
                 "Where to keep the runs; an experiment that is there is resumed (default: ab-DATE-TIME)");
    command.flag("--no-trace", options.no_trace, "Measure only the load, which needs no root");
    declare_guest(command, options);
    command.text("--remote", "COMMAND", plan.remote.shell,
                 "Run on another machine, through a command such as 'ssh root@box'");
    command.text("--remote-wbtrace", "PATH", plan.remote.program,
                 "Where this version of wbtrace is there (default: in PATH)");
    command.duration("--boot-timeout", plan.remote.boot_timeout,
                     "How long it may take to come back (default: 10min)");
    declare_comparing_options(command, options.verdict);
    command.trailing(plan.driver_options);
}

}  // namespace wbt
