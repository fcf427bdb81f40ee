#include "userspace/experiment/runner.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>

#include "analysis/base/text.h"
#include "userspace/vm/host_tools.h"

namespace wbt::experiment {
namespace {

using Words = std::vector<std::string>;

void add_load_options(const Plan& plan, Slot slot, Words& words) {
    words.insert(words.end(), {"--warm-up", fmt::format("{}us", plan.warm_up)});
    if (!plan.fit_sets_duration)
        words.insert(words.end(), {"--duration", fmt::format("{}us", plan.duration)});
    words.insert(words.end(), plan.driver_options.begin(), plan.driver_options.end());
    for (const std::string_view word : split(plan.sides[slot.side].options, ' ')) words.emplace_back(word);
}

std::string driver_script(const Plan& plan, Slot slot, std::uint32_t seed, const RunPlaces& places) {
    // Both sides of a round get one seed, and so the same work.
    Words words{places.program, "run", "--seed", std::to_string(seed + slot.round)};
    if (!plan.fit.empty()) words.insert(words.end(), {"--like", "/proc/self/fd/0"});
    add_load_options(plan, slot, words);
    words.insert(words.end(),
                 {"--path", places.data, "-o", places.results + "/" + slot.name() + trace_ending});
    if (!plan.traced) words.emplace_back("--no-trace");
    return "exec " + vm::shell_line(words) + (plan.fit.empty() ? "\n" : " <<'FIT'\n" + plan.fit + "FIT\n");
}

// Before the driver it only runs the set-up and looks at the kernel.
std::string trial_line(const Plan& plan, Slot slot, const RunPlaces& places) {
    const std::string stem = places.results + "/" + slot.name();
    Words words{places.program, "trial"};
    if (!plan.workload.empty()) {
        add_load_options(plan, slot, words);
        words.insert(words.end(), {"--preset", plan.workload});
    }
    words.insert(words.end(), {"--path", places.data, "--result", stem + trial_ending});
    if (!plan.setup.empty()) words.insert(words.end(), {"--setup", plan.setup});
    if (plan.traced && !plan.runs_driver()) words.insert(words.end(), {"-o", stem + trace_ending});
    if (plan.has_bystander) words.emplace_back("--bystander");
    if (!plan.user.empty()) words.insert(words.end(), {"--user", plan.user});
    if (!plan.runs_commands()) return vm::shell_line(words);
    // "timeout 0" sets no limit, but passes a signal on to everything that the command started.
    // Descriptor 3 keeps the command's output apart from the recorder's.
    words.insert(words.end(),
                 {"--", "timeout", "0", "/bin/sh", "-c", "exec >&3 3>&-; " + plan.sides[slot.side].command});
    return vm::shell_line(words) + " 3>" + shell_quoted(stem + output_ending);
}

// The job's text travels with the script, so no machine needs the file.
std::string fio_line(const char* options) {
    return fmt::format(R"(cd "$WBTRACE_DIR" && printf %s "$WBTRACE_JOB" | fio {} -)", options);
}

}  // namespace

std::string run_script(const Plan& plan, Slot slot, std::uint32_t seed, const RunPlaces& places) {
    Words exports{"export", "WBTRACE_DIR=" + places.data,
                  std::string("WBTRACE_SIDE=") + side_names[slot.side]};
    exports.insert(exports.end(), plan.environment.begin(), plan.environment.end());
    if (!plan.job.empty()) exports.push_back("WBTRACE_JOB=" + plan.job);
    const std::string start = vm::shell_line(exports) + "\n", trial = trial_line(plan, slot, places);
    if (!plan.runs_driver()) return start + "exec " + trial + "\n";
    // In the background, so that a signal finds the shell free to pass it on.
    return start + trial + " &\ntrap 'kill $!; wait; exit 1' INT TERM\nwait $! || exit\n" +
           driver_script(plan, slot, seed, places);
}

std::string sysctl_script(const Plan& plan, std::size_t side, const std::string& sysctl) {
    std::string script;
    for (const std::string& setting : plan.sysctls_of(side))
        script += fmt::format("{} -q -w {} || exit\n", sysctl, shell_quoted(setting));
    return script;
}

std::string guest_setup_script(const GuestPlan& guest, const std::string& data) {
    const DiskKind disk = guest.disk_kind();
    // A real disk needs a few milliseconds for its largest request. On one as slow as an emulated CPU calls
    // for, requests of the usual size would make a queue of seconds.
    const std::uint64_t largest_kib =
        disk.model.bytes_per_s == 0 || guest.disk == "plain"
            ? 1280
            : std::clamp<std::uint64_t>(std::bit_floor(disk.model.bytes_per_s / kib / 128), 128, 1280);
    // WBT takes its target from the kind of disk, and -1 makes it look again. A small kernel may lack these
    // files.
    return fmt::format(
        R"(disk={device}
if [ $disk != vda ]; then
    modprobe -q nvme
    for _ in $(/run/busybox seq 100); do [ -b /dev/$disk ] || /run/busybox sleep 0.1; done
    [ -b /dev/$disk ] || {{ echo 'the kernel found no NVMe disk: it needs CONFIG_BLK_DEV_NVME' >&2; exit 1; }}
fi
{{
    echo {rotational:d} >/sys/block/$disk/queue/rotational
    echo {scheduler} >/sys/block/$disk/queue/scheduler
    echo {largest_kib} >/sys/block/$disk/queue/max_sectors_kb
    echo -1 >/sys/block/$disk/queue/wbt_lat_usec
    echo '+io +memory' >/sys/fs/cgroup/cgroup.subtree_control
}} 2>/dev/null
export WBTRACE_DISK=$disk
/run/busybox mkdir {data} && mount -t {type} -o {options} /dev/$disk {data} || exit 1
)",
        fmt::arg("device", guest.disk == "nvme" ? "nvme0n1" : "vda"),
        fmt::arg("rotational", disk.is_rotational),
        fmt::arg("scheduler", disk.has_scheduler ? "mq-deadline" : "none"),
        fmt::arg("data", shell_quoted(data)), fmt::arg("largest_kib", largest_kib),
        fmt::arg("type", shell_quoted(guest.file_system)),
        fmt::arg("options", shell_quoted(guest.mount_options.empty() ? "defaults" : guest.mount_options)));
}

std::string fio_command() {
    return fio_line("--output-format=json");
}

std::string fio_setup() {
    return fio_line("--create_only=1 --minimal");
}

}  // namespace wbt::experiment
