#include <fmt/core.h>

#include "analysis/base/dirty_limit.h"
#include "userspace/doctor/checks.h"

namespace wbt::doctor {
namespace {

void check_file_system(const FileSystem& system, std::vector<Check>& checks) {
    const std::size_t before = checks.size();
    const auto has = [&](std::string_view option) {
        return mount_option(system.options, option).has_value();
    };
    const auto is = [&](std::string_view option, std::string_view value) {
        return mount_option(system.options, option) == value;
    };
    const auto warn = [&](const std::string& finding, const std::string& remedy) {
        checks.push_back({"file_system", Status::warning, system.path + " " + finding, remedy});
    };
    if (system.disks != 0 && system.type != "ext4" && system.type != "xfs" && system.type != "btrfs") {
        warn("is on " + system.type + ", whose own waits wbtrace does not know",
             "expect more time to be unexplained");
    }
    if (!system.overlay_options.empty()) {
        warn("is on an overlay, where sync_file_range does nothing", "put the database on a volume");
    }
    if (mount_option(system.overlay_options, "volatile") ||
        mount_option(system.overlay_options, "fsync") == "volatile") {
        warn("is on a volatile overlay, which ignores every sync", "put the database on a volume");
    }
    if (has("nobarrier") || is("barrier", "0")) {
        warn("is mounted without barriers: a sync sends no cache flush",
             "remove nobarrier, unless the cache survives a power cut");
    }
    if (has("nodelalloc") || has("dioread_lock") || has("nodioread_nolock")) {
        warn("makes each journal commit wait for all files' new data",
             "remove nodelalloc and nodioread_nolock from the mount options");
    }
    if (is("data", "journal"))
        warn("writes all data twice, through the journal", "mount it with data=ordered");
    if (has("sync"))
        warn("is mounted with sync, so every write waits for the disk", "remove sync from the mount options");
    if (system.type == "ext4" && has("discard")) {
        warn("discards at each deletion, which can hold up commits",
             "mount it without discard, and run fstrim on a timer");
    }
    if (has("flushoncommit"))
        warn("flushes all dirty data at each commit", "remove flushoncommit from the mount options");
    if (checks.size() == before && system.disks != 0) {
        checks.push_back({"file_system", Status::ok,
                          fmt::format("{} is on {}, with no mount option known to cause stalls", system.path,
                                      system.type)});
    }
}

void check_disk(const Disk& disk, std::vector<Check>& checks) {
    if (disk.write_cache) {
        checks.push_back({"write_cache", Status::ok, disk.name + " has a write cache, and syncs flush it"});
    } else {
        checks.push_back({"write_cache", Status::warning,
                          disk.name + " declares no write cache, so syncs send it no flush",
                          "nothing, if it has a battery or capacitors; else see queue/write_cache in sysfs"});
    }
    if (disk.wbt_lat_usec == 0 && disk.scheduler != "bfq") {
        checks.push_back({"writeback_throttling", Status::warning,
                          disk.name + " lets background writes fill its whole queue",
                          fmt::format("echo -1 > /sys/block/{}/queue/wbt_lat_usec", disk.name)});
    } else if (disk.wbt_lat_usec) {
        checks.push_back({"writeback_throttling", Status::ok,
                          disk.name + " holds background writes back when reads are slow"});
    }
}

Check check_dirty_limits(std::uint64_t background_threshold, std::uint64_t threshold) {
    // Enough to keep a common cloud disk busy for over a second.
    constexpr std::uint64_t too_much = 256 * mib;
    const std::string finding =
        fmt::format("the kernel starts writing at {} of dirty pages, and throttles writers towards {}",
                    format_bytes(background_threshold), format_bytes(threshold));
    if (background_threshold <= too_much) return {"dirty_limits", Status::ok, finding};
    return {"dirty_limits", Status::warning,
            fmt::format("{}; an fsync can find that much waiting, {:.0f} s of work at 200 MiB/s", finding,
                        static_cast<double>(background_threshold) / (200 * mib)),
            fmt::format("sysctl vm.dirty_background_bytes={} for a disk of that speed; `wbtrace tune` "
                        "measures this one's",
                        background_bytes_for(200 * mib))};
}

Check check_dirty_age(const DirtySettings& dirty) {
    if (dirty.writeback_centisecs.value_or(0) == 0) {
        return {"dirty_age", Status::warning, "periodic writeback is off",
                "sysctl vm.dirty_writeback_centisecs=500"};
    }
    const double age = static_cast<double>(dirty.expire_centisecs.value_or(0)) / 100;
    const std::string finding = fmt::format("dirty pages are written after {:g} s", age);
    if (age <= 60) return {"dirty_age", Status::ok, finding};
    return {"dirty_age", Status::warning, finding + ", so they pile up",
            "sysctl vm.dirty_expire_centisecs=3000"};
}

}  // namespace

std::vector<Check> check_settings(const Metadata& machine, std::uint64_t background_threshold,
                                  std::uint64_t threshold) {
    std::vector<Check> checks;
    for (const FileSystem& system : machine.file_systems) check_file_system(system, checks);
    for (const Unseen& unseen : machine.unseen) {
        if (unseen.kind != BlindKind::no_requests) continue;
        checks.push_back({"requests", Status::warning,
                          unseen.subject +
                              " does its I/O without block requests, so wbtrace cannot see whose "
                              "work a task waits for there, nor any cache flush",
                          "where it has disks beneath it, as a ZFS volume does, watch those with iostat"});
    }
    for (const Disk& disk : machine.disks) check_disk(disk, checks);
    checks.push_back(check_dirty_limits(background_threshold, threshold));
    checks.push_back(check_dirty_age(machine.dirty));
    return checks;
}

}  // namespace wbt::doctor
