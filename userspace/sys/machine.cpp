#include "userspace/sys/machine.h"

#include <fmt/core.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <cstdlib>

#include "analysis/base/text.h"
#include "userspace/sys/clock.h"
#include "userspace/sys/files.h"
#include "userspace/sys/processes.h"

namespace wbt {

Settings read_tuning(std::vector<Disk> disks) {
    Settings settings;
    const auto keep = [&](const std::string& name, const std::string& file) {
        if (const auto value = read_kernel_file(file)) settings[name] = *value;
    };
    for (const std::string name : {"dirty_background_bytes", "dirty_background_ratio", "dirty_bytes",
                                   "dirty_ratio", "dirty_expire_centisecs", "dirty_writeback_centisecs"}) {
        keep("vm." + name, "/proc/sys/vm/" + name);
    }
    for (Disk& disk : disks) {
        for (const std::string_view file : {"queue/nr_requests", "queue/max_sectors_kb", "queue/wbt_lat_usec",
                                            "bdi/max_ratio", "bdi/strict_limit"}) {
            keep(fmt::format("disk.{}.{}", disk.name, file.substr(file.find('/') + 1)),
                 fmt::format("/sys/block/{}/{}", disk.name, file));
        }
        disk.scheduler = scheduler_of("/sys/block/" + disk.name);
    }
    Metadata tuned{.disks = std::move(disks)};
    take_settings(settings, tuned);
    return tuning_of(tuned);
}

Metadata describe_machine(const Storage& storage) {
    utsname system{};
    uname(&system);
    Metadata metadata{.version = WBTRACE_VERSION,
                      .kernel = system.release,
                      .hostname = system.nodename,
                      .recorder_pid = static_cast<std::uint32_t>(getpid()),
                      .file_systems = storage.file_systems,
                      .disks = storage.disks,
                      .unseen = storage.unseen};
    const bool blkio_v1 =
        read_kernel_file("/proc/self/cgroup").value_or("").find(":blkio:") != std::string::npos;
    take_tuning(read_tuning(storage.disks), metadata);
    metadata.io_limit = blkio_v1 ? Detail::blkio_dot_throttle : Detail::io_dot_max;
    metadata.remarks["machine.cpus"] = std::to_string(sysconf(_SC_NPROCESSORS_ONLN));
    metadata.remarks["machine.memory_bytes"] = std::to_string(sysconf(_SC_PHYS_PAGES) * getpagesize());
    return metadata;
}

std::optional<DirtyMemory> read_dirty_memory() {
    const auto counters = read_kernel_file("/proc/vmstat");
    if (!counters) return std::nullopt;
    const auto bytes = [&](std::string_view name) -> std::uint64_t {
        const std::size_t at = counters->find(fmt::format("\n{} ", name));
        if (at == std::string::npos) return 0;
        return std::strtoull(counters->c_str() + at + name.size() + 2, nullptr, 10) * getpagesize();
    };
    return DirtyMemory{trace_now(),
                       bytes("nr_dirty"),
                       bytes("nr_writeback"),
                       bytes("nr_dirty_background_threshold"),
                       bytes("nr_dirty_threshold"),
                       bytes("nr_file_pages")};
}

CpuGauge::CpuGauge() {
    constexpr pid_t kthreadd = 2;
    // They are started at boot, and a server can have tens of thousands of later processes.
    constexpr std::uint32_t last_early_pid = 4096;
    for (const std::uint32_t pid : all_pids()) {
        clockid_t clock = 0;
        if (pid <= last_early_pid && comm_of(pid).starts_with("kswapd") && parent_of(pid) == kthreadd &&
            clock_getcpuclockid(static_cast<pid_t>(pid), &clock) == 0)
            kswapd_clocks_.push_back(clock);
    }
}

std::optional<CpuUse> CpuGauge::read() const {
    // After "cpu": user, nice, system, idle, iowait, irq, softirq, steal.
    constexpr std::size_t idle = 4, iowait = 5, steal = 8;
    const std::string stat = read_kernel_file("/proc/stat").value_or("");
    const auto fields = split(std::string_view(stat).substr(0, stat.find('\n')), ' ');
    if (fields.size() <= steal) return std::nullopt;
    CpuUse use{trace_now()};
    for (std::size_t field = 1; field <= steal; ++field) {
        const Micros time = leading_number<Micros>(fields[field]) * (second / sysconf(_SC_CLK_TCK));
        use.all += time;
        use.busy += field == idle || field == iowait || field == steal ? 0 : time;
    }
    for (const clockid_t clock : kswapd_clocks_)
        use.kswapd = use.kswapd.value_or(0) + read_clock_ns(clock) / 1000;
    return use;
}

}  // namespace wbt
