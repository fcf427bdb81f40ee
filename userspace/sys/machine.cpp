#include "userspace/sys/machine.h"

#include <fmt/core.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <cstdlib>

#include "userspace/sys/clock.h"
#include "userspace/sys/files.h"

namespace wbt {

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
    Settings settings;
    const auto keep = [&](const std::string& name, const std::string& file) {
        if (const auto value = read_kernel_file(file)) settings[name] = *value;
    };
    for (const std::string name : {"dirty_background_bytes", "dirty_background_ratio", "dirty_bytes",
                                   "dirty_ratio", "dirty_expire_centisecs", "dirty_writeback_centisecs"}) {
        keep("vm." + name, "/proc/sys/vm/" + name);
    }
    for (const Disk& disk : storage.disks) {
        for (const std::string_view file : {"queue/nr_requests", "queue/max_sectors_kb", "queue/wbt_lat_usec",
                                            "bdi/max_ratio", "bdi/strict_limit"}) {
            keep(fmt::format("disk.{}.{}", disk.name, file.substr(file.find('/') + 1)),
                 fmt::format("/sys/block/{}/{}", disk.name, file));
        }
    }
    const bool blkio_v1 =
        read_kernel_file("/proc/self/cgroup").value_or("").find(":blkio:") != std::string::npos;
    take_settings(settings, metadata);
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
    return DirtyMemory{trace_now(), bytes("nr_dirty"), bytes("nr_writeback"),
                       bytes("nr_dirty_background_threshold"), bytes("nr_dirty_threshold")};
}

}  // namespace wbt
