#include "userspace/workload/survey.h"

#include <fcntl.h>
#include <linux/fiemap.h>
#include <linux/fs.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>

#include <filesystem>
#include <vector>

#include "analysis/base/scanner.h"
#include "analysis/base/text.h"
#include "userspace/sys/files.h"

namespace wbt::workload {
namespace {

namespace fs = std::filesystem;

// Data that is still dirty has no place yet. Flushing it first would measure that flush, and not the run.
std::uint64_t stretches_of(const fs::path& path) {
    constexpr std::uint32_t at_once = 256;
    const UniqueFd file(open(path.c_str(), O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC));
    std::vector<std::uint64_t> buffer((sizeof(fiemap) + at_once * sizeof(fiemap_extent)) /
                                      sizeof(std::uint64_t));
    auto* const map = reinterpret_cast<fiemap*>(buffer.data());
    map->fm_extent_count = at_once;
    map->fm_length = FIEMAP_MAX_OFFSET;
    std::uint64_t stretches = 0, physical_end = 0;
    while (ioctl(file.get(), FS_IOC_FIEMAP, map) == 0 && map->fm_mapped_extents > 0) {
        for (std::uint32_t at = 0; at < map->fm_mapped_extents; ++at) {
            const fiemap_extent& extent = map->fm_extents[at];
            map->fm_start = extent.fe_logical + extent.fe_length;
            if ((extent.fe_flags & FIEMAP_EXTENT_UNKNOWN) != 0) continue;
            stretches +=
                std::exchange(physical_end, extent.fe_physical + extent.fe_length) != extent.fe_physical;
        }
        if (map->fm_mapped_extents < at_once) break;
    }
    return stretches;
}

}  // namespace

std::optional<double> extents_per_file(const std::string& directory) {
    constexpr double most_files = 2000;
    double files = 0, stretches = 0;
    std::error_code error;
    for (fs::recursive_directory_iterator at(directory, error), end; at != end && files < most_files;
         at.increment(error)) {
        // The small files of the jobs that stand by would only water the figure down.
        const std::string name = at->path().filename();
        if (!fs::is_regular_file(at->symlink_status(error)) || name.starts_with("wbt-bystander") ||
            name.starts_with("wbt-reader"))
            continue;
        const std::uint64_t count = stretches_of(at->path());
        files += count > 0;
        stretches += static_cast<double>(count);
    }
    return files > 0 ? std::optional(stretches / files) : std::nullopt;
}

std::map<std::string, bool> kernel_parts() {
    std::error_code error;
    bool has_wbt = false, has_scheduler = false;
    for (fs::directory_iterator at("/sys/block", error), end; at != end; at.increment(error)) {
        has_wbt |= fs::exists(at->path() / "queue/wbt_lat_usec", error);
        has_scheduler |= split(read_kernel_file(at->path() / "queue/scheduler").value_or(""), ' ').size() > 1;
    }
    // Newer kernels list only the controllers of cgroup v1 in the first.
    const std::string controllers = read_kernel_file("/proc/cgroups").value_or("") + " " +
                                    read_kernel_file("/sys/fs/cgroup/cgroup.controllers").value_or("");
    return {{"BLK_WBT", has_wbt},
            {"MQ_IOSCHED_DEADLINE", has_scheduler},
            {"CGROUP_WRITEBACK",
             contains(controllers, "memory") && (contains(controllers, "blkio") || lists(controllers, "io"))},
            {"IO_URING", syscall(SYS_io_uring_setup, 0, nullptr) == 0 || errno != ENOSYS},
            {"TRANSPARENT_HUGEPAGE", fs::exists("/sys/kernel/mm/transparent_hugepage", error)}};
}

}  // namespace wbt::workload
