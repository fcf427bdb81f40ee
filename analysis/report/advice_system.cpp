// Advice on the kernel's settings, mounts, limits and disks.
#include <fmt/core.h>

#include <algorithm>
#include <bit>

#include "analysis/report/advice_rules.h"

namespace wbt::advice {
namespace {

// The kernel uses NAME_bytes unless that is 0.
std::string cite_threshold(const Facts& facts, const std::string& name) {
    const std::string key =
        name + (facts.setting(name + "_bytes").value_or("0") == "0" ? "_ratio" : "_bytes");
    return fmt::format("{}={}", key, facts.setting(key).value_or("unknown"));
}

// A burst of writeback is about as large as the background threshold lets it be.
std::vector<Advice> on_writeback_bursts(const Facts& facts, const Suspect& suspect) {
    if (!facts.peaks.dirtiest || !facts.setting("vm.dirty_background_bytes")) return {};
    const std::uint64_t tenth_of_a_second =
        std::bit_floor(std::max(static_cast<std::uint64_t>(facts.peaks.bytes_per_s / 10), 4 * mib));
    const std::uint64_t threshold = facts.peaks.dirtiest->background_threshold;
    if (std::min({threshold, facts.peaks.dirtiest->dirty, 2 * facts.peaks.writeback_bytes}) <
        4 * tenth_of_a_second)
        return {};
    return {suspect.advise(fmt::format("vm.dirty_background_bytes={}", tenth_of_a_second),
                           fmt::format("{} lets {} get dirty, and the disk peaked at {}/s",
                                       cite_threshold(facts, "vm.dirty_background"), format_bytes(threshold),
                                       format_bytes(static_cast<std::uint64_t>(facts.peaks.bytes_per_s))))};
}

std::vector<Advice> on_dirty_throttle(const Facts& facts, const Suspect& suspect) {
    for (const Disk& disk : facts.report.metadata.disks) {
        const std::string prefix = "disk." + disk.name;
        if (facts.setting(prefix + ".strict_limit") != "1") continue;
        return {
            suspect.advise(fmt::format("write more slowly, or raise /sys/block/{}/bdi/max_bytes", disk.name),
                           "the disk has strict_limit=1")};
    }
    // Throttling starts halfway between the two thresholds.
    if (!facts.peaks.dirtiest ||
        2 * facts.peaks.dirtiest->dirty + 2 * facts.peaks.dirtiest->writeback <
            facts.peaks.dirtiest->background_threshold + facts.peaks.dirtiest->threshold * 9 / 10) {
        return {};
    }
    return {suspect.advise("write more slowly, or raise vm.dirty_bytes if the writes come in bursts",
                           fmt::format("{} allows {}", cite_threshold(facts, "vm.dirty"),
                                       format_bytes(facts.peaks.dirtiest->threshold)))};
}

std::vector<Advice> on_writeback(const Facts& facts, const Suspect& suspect) {
    const std::string& reason = suspect.origin->detail;
    if (reason == "background" || reason == "periodic") return on_writeback_bursts(facts, suspect);
    if (reason == "dirty_throttle") return on_dirty_throttle(facts, suspect);
    if (reason == "vmscan")
        return {suspect.advise("add memory, or raise the writer's memory limit",
                               "the kernel wrote to reclaim memory")};
    if (reason == "fs_free_space")
        return {suspect.advise("free some space on the file system",
                               "the kernel wrote because it is nearly full")};
    return {};
}

std::vector<Advice> without_option(const Facts& facts, const Suspect& suspect, std::string_view option,
                                   std::string_view more) {
    const FileSystem* system = facts.mounted_with(option);
    if (!system) return {};
    return {suspect.advise(fmt::format("mount {} without {}{}", system->mount_point, option, more),
                           fmt::format("it is mounted with {}", option))};
}

std::vector<Advice> on_journal(const Facts& facts, const Suspect& suspect) {
    const std::string& detail = suspect.origin->detail;
    if (detail == "log_space")
        return {suspect.advise("give the file system a larger journal", "calls waited for room in it")};
    if (detail == "ordered_data") {
        auto advice = without_option(facts, suspect, "nodelalloc", "");
        return advice.empty() ? without_option(facts, suspect, "dioread_lock", "") : advice;
    }
    return without_option(facts, suspect, "data=journal", "");
}

}  // namespace

std::vector<Advice> on_system(const Facts& facts, const Suspect& suspect) {
    const Origin& origin = *suspect.origin;
    if (suspect.is(Cause::kernel_writeback)) return on_writeback(facts, suspect);
    if (suspect.is(Cause::journal)) return on_journal(facts, suspect);
    if (suspect.is(Cause::other_io, "discard"))
        return without_option(facts, suspect, "discard", ", and run fstrim in quiet hours");
    if (suspect.is(Cause::other_io, "swap"))
        return {suspect.advise("add memory, or move swap to another disk", "")};
    if (suspect.is(Cause::io_limit)) {
        return {suspect.advise(fmt::format("raise {} of the cgroup {}", origin.detail, origin.path), "")};
    }
    if (suspect.is(Cause::device)) {
        return {suspect.advise(fmt::format("check {} itself: volume limits, burst credits, the host, dmesg",
                                           origin.path.empty() ? "the disk" : origin.path),
                               "it was slower than its load explains")};
    }
    if (suspect.is(Cause::lock, "freeze"))
        return {suspect.advise("freeze the file system (fsfreeze, snapshots) in quiet hours", "")};
    if (suspect.is(Cause::cpu, "run_queue"))
        return {suspect.advise("look at CPU load and CPU quotas", "the tasks were ready to run")};
    return {};
}

}  // namespace wbt::advice
