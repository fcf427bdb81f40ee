#include "analysis/report/conclusions.h"

#include <fmt/core.h>

#include <algorithm>

#include "analysis/base/dirty_limit.h"
#include "analysis/base/text.h"
#include "analysis/report/words.h"

namespace wbt {
namespace {

// What expires together is as much as the background threshold lets gather. Background writeback goes by the
// chunk.
std::optional<Advice> on_writeback_bursts(const Report& report, const Suspect& suspect) {
    const DirtySettings& dirty = report.metadata.dirty;
    if (!report.peaks.dirtiest || !dirty.background_bytes) return {};
    const std::uint64_t bytes = background_bytes_for(report.peaks.bytes_per_s);
    const std::uint64_t threshold = report.peaks.dirtiest->background_threshold;
    if (std::min({threshold, report.peaks.dirtiest->dirty, 2 * report.peaks.writeback_bytes}) < 4 * bytes)
        return {};
    const std::string change = fmt::format("vm.dirty_background_bytes={}", bytes);
    // The kernel uses the bytes unless they are 0.
    const std::string now =
        *dirty.background_bytes != 0
            ? fmt::format("vm.dirty_background_bytes={}", *dirty.background_bytes)
            : fmt::format("vm.dirty_background_ratio={}", dirty.background_ratio.value_or(0));
    return suspect.advise(
        {"kernel.dirty_background_bytes", change, "sysctl " + change,
         "it is for the whole machine, and short-lived files then reach the disk too"},
        fmt::format("{} lets {} get dirty, and the disk peaked at {}/s", now, format_bytes(threshold),
                    format_bytes(static_cast<std::uint64_t>(report.peaks.bytes_per_s))));
}

struct MountCure {
    Cause cause;
    std::string_view details, option, instead, rule, price;
    bool remounts = true;
};

constexpr auto mount_cures = std::to_array<MountCure>({
    {Cause::journal, "ordered_data", "nodelalloc", "delalloc", "mount.delalloc",
     "data that nobody syncs reaches the disk later"},
    {Cause::journal, "journaled_data", "data=journal", "data=ordered", "mount.data_ordered",
     "downtime, and a crash can then tear a write that nobody has synced", false},
    {Cause::other_io, "discard", "discard", "nodiscard", "mount.nodiscard",
     "freed blocks stay in use on the device until fstrim runs"},
});

std::optional<Advice> on_mount(const Report& report, const Suspect& suspect) {
    for (const MountCure& cure : mount_cures) {
        if (!suspect.is(cure.cause) || !lists(cure.details, name_of(suspect.origin->detail))) continue;
        for (const FileSystem& system : report.metadata.file_systems) {
            if (std::ranges::count(split(system.options, ','), cure.option) == 0) continue;
            const std::string point = shell_quoted(system.mount_point);
            const std::string line = cure.remounts
                                         ? fmt::format("mount -o remount,{} {}", cure.instead, point)
                                         : fmt::format("umount {0} && mount -o {1} {2} {0}", point,
                                                       cure.instead, shell_quoted(system.source));
            return suspect.advise(
                {std::string(cure.rule), fmt::format("mount {} without {}", system.mount_point, cure.option),
                 line, std::string(cure.price) + "; change /etc/fstab too"},
                fmt::format("it is mounted with {}", cure.option));
        }
    }
    return {};
}

// Of the cgroup that was held back.
std::optional<Advice> on_limit(const Suspect& suspect) {
    const std::string& cgroup = suspect.origin->path;
    const std::string price = "its neighbours on the disk get less";
    switch (suspect.origin->detail) {
        case Detail::io_dot_max:
        case Detail::blkio_dot_throttle:
            return suspect.advise(
                {"cgroup.limit",
                 fmt::format("raise {} of the cgroup {}", name_of(suspect.origin->detail), cgroup), "",
                 price});
        case Detail::io_dot_cost:
            return suspect.advise({"cgroup.limit", "raise io.weight of the cgroup " + cgroup, "", price},
                                  "the disk has io.cost.qos enabled");
        case Detail::io_dot_latency:
            return suspect.advise(
                {"cgroup.limit",
                 fmt::format(
                     "give the cgroup {} an io.latency target as low as its siblings', or raise theirs",
                     cgroup),
                 "", price},
                "a cgroup is held back while a sibling with a lower target misses that");
        case Detail::memory_dot_high:
            return suspect.advise({"cgroup.limit", "raise memory.high of the cgroup " + cgroup, "",
                                   "its neighbours get less memory"});
        default:
            return {};
    }
}

std::optional<Advice> on_system(const Report& report, const Suspect& suspect) {
    if (suspect.is(Cause::kernel_writeback, Detail::periodic)) return on_writeback_bursts(report, suspect);
    if (suspect.is(Cause::io_limit)) return on_limit(suspect);
    if (!suspect.is(Cause::device)) return on_mount(report, suspect);
    return removing(
        suspect.advise({"device.check",
                        fmt::format("check {} itself: volume limits, burst credits, the host, dmesg",
                                    suspect.origin->path.empty() ? "the disk" : suspect.origin->path),
                        "", "none; no setting of the database cures a slow disk"},
                       "it was slower than its load explains"));
}

// Of one that is no server's.
std::optional<Advice> on_program(const Report& report, const Suspect& suspect) {
    const std::string_view program = suspect.comm();
    if (suspect.is(Cause::app_flush, Detail::sync) || suspect.is(Cause::app_flush, Detail::syncfs)) {
        return removing(suspect.advise({"program.own_files",
                                        fmt::format("have {} fsync its own files instead of calling {}",
                                                    program, name_of(suspect.origin->detail)),
                                        "sync FILE... DIRECTORY", "only what it names is durable afterwards"},
                                       "that call writes out everyone's dirty data at once"));
    }
    if (suspect.is_writeout() && suspect.origin->detail != Detail::o_sync) {
        // sync(1) only flushes what another program wrote.
        const std::string_view writer = program == "sync" ? "the file's writer" : program;
        return suspect.advise(
            {"program.write_as_it_goes",
             fmt::format(
                 "have {} write out as it goes, with O_DIRECT or by waiting for each MiB, and keep its fsync",
                 writer),
             lists("dd cp cat sync", program)
                 ? "dd ... bs=1M oflag=direct conv=fsync"
                 : "sync_file_range(fd, offset, 1 << 20, SYNC_FILE_RANGE_WRITE | "
                   "SYNC_FILE_RANGE_WAIT_AFTER);",
             "it runs at the disk's speed; neither makes data durable, so its fsync must stay"});
    }
    const bool reads = suspect.is(Cause::other_io, Detail::read);
    if (!reads && !suspect.is(Cause::other_io, Detail::direct_write)) return {};
    const std::uint64_t rate = job_mib_per_s(report);
    return suspect.advise(
        {"program.cap", fmt::format("cap {} at {} MiB/s with io.max", program, rate),
         fmt::format(
             "systemd-run --scope -p {} COMMAND",
             shell_quoted(fmt::format(
                 "IO{}BandwidthMax={} {}M", reads ? "Read" : "Write",
                 report.metadata.file_systems.empty() ? "DEVICE" : report.metadata.file_systems[0].source,
                 rate))),
         "it takes about twice as long"});
}

}  // namespace

std::vector<Advice> general_advice(const Report& report, const Suspect& suspect, const Role& role) {
    std::vector<Advice> advice;
    const auto add = [&](const std::optional<Advice>& piece) {
        if (piece) advice.push_back(*piece);
    };
    // A mount option is cheaper to change than a program, and a program than the whole machine.
    const auto of_system = on_system(report, suspect);
    if (!suspect.is(Cause::kernel_writeback)) add(of_system);
    if (role.job == Job::outsider && !suspect.comm().empty() && !suspect.own())
        add(on_program(report, suspect));
    if (suspect.is(Cause::kernel_writeback)) add(of_system);
    return advice;
}

std::optional<Advice> advice_on_job(const Suspect& suspect, const Role& role) {
    const Origin& origin = *suspect.origin;
    if (suspect.is(Cause::lock, Detail::freeze))
        return suspect.advise({"job.move", "freeze the file system (fsfreeze, snapshots) in quiet hours", "",
                               "the snapshot waits"});
    if (!suspect.is_traffic() || !origin.process || suspect.own()) return {};
    const std::string job = worker_words(origin, role.work);
    if (role.job == Job::checkpoints || role.job == Job::backlog || role.follows_the_load) {
        return suspect.advise(
            {"job.feed", fmt::format("slow down the writes that feed {}, or give it a faster disk", job), "",
             "those writes take longer"});
    }
    const bool has_statement = origin.task && !origin.task->session.query.empty();
    return suspect.advise({"job.move",
                           fmt::format("slow down {}{}, or move it to quiet hours",
                                       has_statement ? "the statement of " : "", job),
                           "", "it takes longer, or waits"});
}

}  // namespace wbt
