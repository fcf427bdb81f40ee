#include "userspace/workload/presets.h"

#include <algorithm>

namespace wbt::workload {

Job bystander() {
    return {"bystander", Work::commits, 4 * kib, 4 * kib, 100 * millisecond};
}

std::vector<Preset> presets() {
    const Job free{.name = "free", .cgroup_rate = 0}, limited{.name = "limited", .cgroup_rate = 8 * mib};
    return {{"stream", {{"writer"}, bystander()}},
            {"small-files", {{"creator", Work::small_files}, bystander()}},
            {"reader", {{"reader", Work::direct_reads, 4 * kib, 16 * mib}, {"writer"}}},
            {"cgroups", {free, limited, bystander()}, "*.latency_p99"},
            {"mmap", {{"writer", Work::mapped}, bystander()}},
            {"dontcache", {{"writer", Work::dontcache}, bystander()}}};
}

std::optional<Preset> preset_named(const std::string& name) {
    const std::vector<Preset> all = presets();
    const auto preset = std::ranges::find(all, name, &Preset::name);
    return preset == all.end() ? std::nullopt : std::optional(*preset);
}

std::vector<Job> jobs_of(const Preset& preset, const Changes& changes, std::uint64_t room) {
    const std::uint64_t writers = changes.copies * std::ranges::count_if(preset.jobs, &Job::writes_in_bulk);
    std::vector<Job> jobs;
    for (Job job : preset.jobs) {
        if (job.writes_in_bulk()) {
            job.block_bytes = changes.block_bytes.value_or(job.block_bytes);
            const std::uint64_t blocks = changes.file_bytes.value_or(room / writers) / job.block_bytes;
            job.file_bytes = std::max<std::uint64_t>(blocks, 1) * job.block_bytes;
        }
        jobs.insert(jobs.end(), job.writes_in_bulk() ? changes.copies : 1, job);
    }
    return jobs;
}

}  // namespace wbt::workload
