#include "analysis/report/conclusions.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>

#include "analysis/base/text.h"

namespace wbt {
namespace {

// The kernel uses NAME_bytes unless that is 0.
std::string cite(std::string_view name, Tunable bytes, Tunable ratio) {
    if (bytes.value_or(0) != 0) return fmt::format("{}_bytes={}", name, *bytes);
    return fmt::format("{}_ratio={}", name, ratio ? std::to_string(*ratio) : "unknown");
}

// A burst of writeback is about as large as the background threshold lets it be.
std::vector<Advice> on_writeback_bursts(const Report& report, const Suspect& suspect) {
    const DirtySettings& dirty = report.metadata.dirty;
    if (!report.peaks.dirtiest || !dirty.background_bytes) return {};
    const std::uint64_t tenth_of_a_second =
        std::bit_floor(std::max(static_cast<std::uint64_t>(report.peaks.bytes_per_s / 10), 4 * mib));
    const std::uint64_t threshold = report.peaks.dirtiest->background_threshold;
    if (std::min({threshold, report.peaks.dirtiest->dirty, 2 * report.peaks.writeback_bytes}) <
        4 * tenth_of_a_second)
        return {};
    return {suspect.advise(
        fmt::format("vm.dirty_background_bytes={}", tenth_of_a_second),
        fmt::format("{} lets {} get dirty, and the disk peaked at {}/s",
                    cite("vm.dirty_background", dirty.background_bytes, dirty.background_ratio),
                    format_bytes(threshold),
                    format_bytes(static_cast<std::uint64_t>(report.peaks.bytes_per_s))))};
}

std::vector<Advice> on_dirty_throttle(const Report& report, const Suspect& suspect) {
    for (const Disk& disk : report.metadata.disks) {
        if (disk.strict_limit != 1) continue;
        return {
            suspect.advise(fmt::format("write more slowly, or raise /sys/block/{}/bdi/max_bytes", disk.name),
                           "the disk has strict_limit=1")};
    }
    // Throttling starts halfway between the two thresholds.
    if (!report.peaks.dirtiest ||
        2 * report.peaks.dirtiest->dirty + 2 * report.peaks.dirtiest->writeback <
            report.peaks.dirtiest->background_threshold + report.peaks.dirtiest->threshold * 9 / 10) {
        return {};
    }
    return {
        suspect.advise("write more slowly, or raise vm.dirty_bytes if the writes come in bursts",
                       fmt::format("{} allows {}",
                                   cite("vm.dirty", report.metadata.dirty.bytes, report.metadata.dirty.ratio),
                                   format_bytes(report.peaks.dirtiest->threshold)))};
}

std::vector<Advice> on_writeback(const Report& report, const Suspect& suspect) {
    const Detail reason = suspect.origin->detail;
    if (reason == Detail::background || reason == Detail::periodic)
        return on_writeback_bursts(report, suspect);
    if (reason == Detail::dirty_throttle) return on_dirty_throttle(report, suspect);
    if (reason == Detail::vmscan)
        return {suspect.advise("add memory, or raise the writer's memory limit",
                               "the kernel wrote to reclaim memory")};
    if (reason == Detail::fs_free_space)
        return {suspect.advise("free some space on the file system",
                               "the kernel wrote because it is nearly full")};
    return {};
}

std::vector<Advice> without_option(const Report& report, const Suspect& suspect, std::string_view option,
                                   std::string_view more) {
    const auto& systems = report.metadata.file_systems;
    const auto system = std::ranges::find_if(systems, [&](const FileSystem& one) {
        return std::ranges::count(split(one.options, ','), option) > 0;
    });
    if (system == systems.end()) return {};
    return {suspect.advise(fmt::format("mount {} without {}{}", system->mount_point, option, more),
                           fmt::format("it is mounted with {}", option))};
}

std::vector<Advice> on_journal(const Report& report, const Suspect& suspect) {
    const Detail detail = suspect.origin->detail;
    if (detail == Detail::log_space)
        return {suspect.advise("give the file system a larger journal", "calls waited for room in it")};
    if (detail == Detail::ordered_data) {
        auto advice = without_option(report, suspect, "nodelalloc", "");
        return advice.empty() ? without_option(report, suspect, "dioread_lock", "") : advice;
    }
    return without_option(report, suspect, "data=journal", "");
}

std::vector<Advice> on_system(const Report& report, const Suspect& suspect) {
    const Origin& origin = *suspect.origin;
    if (suspect.is(Cause::kernel_writeback)) return on_writeback(report, suspect);
    if (suspect.is(Cause::journal)) return on_journal(report, suspect);
    if (suspect.is(Cause::other_io, Detail::discard))
        return without_option(report, suspect, "discard", ", and run fstrim in quiet hours");
    if (suspect.is(Cause::other_io, Detail::swap))
        return {suspect.advise("add memory, or move swap to another disk")};
    if (suspect.is(Cause::io_limit)) {
        return {
            suspect.advise(fmt::format("raise {} of the cgroup {}", name_of(origin.detail), origin.path))};
    }
    if (suspect.is(Cause::device)) {
        return {suspect.advise(fmt::format("check {} itself: volume limits, burst credits, the host, dmesg",
                                           origin.path.empty() ? "the disk" : origin.path),
                               "it was slower than its load explains")};
    }
    if (suspect.is(Cause::lock, Detail::freeze))
        return {suspect.advise("freeze the file system (fsfreeze, snapshots) in quiet hours")};
    if (suspect.is(Cause::cpu, Detail::run_queue))
        return {suspect.advise("look at CPU load and CPU quotas", "the tasks were ready to run")};
    return {};
}

std::optional<Advice> on_program(const Report& report, const Suspect& suspect) {
    const std::string_view program = suspect.comm();
    const Servers servers(report.metadata);
    if (program.empty() || !suspect.role().empty() ||
        servers.role_of(*suspect.origin->process, "").job > Job::unknown)
        return {};
    if (suspect.is(Cause::app_flush, Detail::sync) || suspect.is(Cause::app_flush, Detail::syncfs)) {
        return suspect.advise(fmt::format("have {} fsync its own files instead of calling {}", program,
                                          name_of(suspect.origin->detail)),
                              "that call writes out everyone's dirty data at once");
    }
    const bool wrote = suspect.is(Cause::kernel_writeback) ||
                       suspect.is(Cause::journal, Detail::ordered_data) ||
                       (suspect.is(Cause::app_flush) && suspect.origin->detail != Detail::o_sync);
    for (const Profile* profile : all_profiles()) {
        if (!wrote || profile->record_option.empty() || !lists(profile->programs, program)) continue;
        if (!servers.described(*profile).version.empty()) return {};
        return suspect.advise(fmt::format("record again with {}", profile->record_option),
                              "the trace lacks the server's roles and settings");
    }
    if (suspect.own()) return {};
    if (wrote) {
        return suspect.advise(fmt::format(
            "have {} write out as it goes: wait for each MiB with sync_file_range, or use O_DIRECT",
            program));
    }
    if (!suspect.is(Cause::other_io, Detail::direct_write) && !suspect.is(Cause::other_io, Detail::read))
        return {};
    return suspect.advise(
        fmt::format("have {} keep less I/O in flight, or cap its cgroup with io.max", program));
}

}  // namespace

std::vector<Advice> general_advice(const Report& report, const Suspect& suspect) {
    std::vector<Advice> advice = on_system(report, suspect);
    if (const auto first = on_program(report, suspect)) advice.insert(advice.begin(), *first);
    return advice;
}

}  // namespace wbt
