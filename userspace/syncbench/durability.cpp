#include "userspace/syncbench/conclusions.h"

#include <fmt/core.h>

#include <algorithm>

#include "userspace/sys/mounts.h"

namespace wbt::syncbench {
namespace {

Verdict not_flushed(std::string reason) {
    return {Durability::not_flushed, std::move(reason)};
}

Verdict unknown(std::string reason) {
    return {Durability::unknown, std::move(reason)};
}

// What rules a flush out before anything is measured.
std::optional<Verdict> ruled_out(Method method, const FileSystem& file_system) {
    const std::string& options = file_system.options;
    if (method == Method::write) return not_flushed("no sync: nothing asks for the data to be made durable");
    if (method == Method::sync_file_range) {
        return not_flushed("sync_file_range is not durable: it neither commits the journal nor flushes");
    }
    if (file_system.type == "tmpfs" || file_system.type == "ramfs" || file_system.type == "devtmpfs") {
        return not_flushed(file_system.type + " keeps files in memory only");
    }
    if (mount_option(file_system.overlay_options, "volatile") ||
        mount_option(file_system.overlay_options, "fsync") == "volatile") {
        return not_flushed("the overlay is mounted volatile, so it skips every sync");
    }
    if (mount_option(options, "nobarrier") || mount_option(options, "barrier") == "0") {
        return not_flushed("the file system is mounted nobarrier, so it sends no cache flush");
    }
    return std::nullopt;
}

Verdict from_trace(const Row& row, const DiskWork& work) {
    if (!row.counted()) return unknown("the trace lost events during the test");
    // One flush can serve every committer that is waiting.
    const double needed =
        static_cast<double>(row.total().ops()) * row.test.syncs_per_op() / row.test.committers;
    const std::uint64_t barriers = work.flushes + work.fua_writes;
    const auto anybodys = static_cast<double>(barriers + work.other_barriers + work.lost_events);

    // What the journal sent is the test's only as far as nobody else can have asked for it. One commit
    // takes up to two flushes, and a sync may wait for two commits. A lost event may have been anything.
    const std::uint64_t shared = barriers - work.own_barriers;
    const std::uint64_t surely_ours = barriers - std::min(shared, 4 * (work.other_syncs + work.lost_events));
    if (anybodys >= 0.95 * needed && static_cast<double>(surely_ours) >= needed / 2) {
        return {Durability::flushed};
    }
    if (anybodys < needed / 2) return not_flushed("the trace shows no flush or FUA write for most syncs");
    if (work.other_syncs > 0) {
        return unknown("something else synced on this disk meanwhile, and the flushes may have been its own");
    }
    return unknown("the trace shows a flush or FUA write for only some of the syncs");
}

}  // namespace

std::vector<Disk> disks_of(const FileSystem& file_system, const Metadata& metadata) {
    std::vector<Disk> disks;
    for (std::size_t index = 0; index < metadata.disks.size(); ++index) {
        if ((file_system.disks >> index & 1) != 0) disks.push_back(metadata.disks[index]);
    }
    return disks;
}

Verdict judge(const Row& row, const FileSystem& file_system, const std::vector<Disk>& disks,
              const std::string& untraced_because) {
    if (auto verdict = ruled_out(row.test.method, file_system)) return *verdict;
    if (!row.measured()) return unknown("the test did not run");
    if (disks.empty()) return unknown(file_system.type + " has no block device here that could be traced");
    for (const Disk& disk : disks) {
        if (disk.write_cache) continue;
        return unknown(fmt::format(
            "{} declares no write cache, so it is sent no flush. That is safe only if it has none, or a "
            "battery-backed one",
            disk.name));
    }
    if (!row.work) return unknown(untraced_because);
    return from_trace(row, *row.work);
}

}  // namespace wbt::syncbench
