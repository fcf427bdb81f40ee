// The part of a session that rests the costly hooks, and looks out meanwhile.
#include <fcntl.h>

#include <atomic>

#include "analysis/base/text.h"
#include "bpf/events.h"
#include "tracer.skel.h"
#include "userspace/probe/bpf_access.h"
#include "userspace/probe/session.h"
#include "userspace/sys/clock.h"

namespace wbt {
namespace {

wbt_traffic traffic_of(const bpf_map* map, std::uint32_t disk) {
    wbt_traffic sum{};
    for (const wbt_traffic& each : per_cpu<wbt_traffic>(map, disk)) {
        sum.completed += each.completed;
        sum.latency += each.latency;
        sum.slow += each.slow;
        sum.undated += each.undated;
    }
    return sum;
}

// The file has two numbers.
bool has_requests(const UniqueFd& folder) {
    const UniqueFd file(openat(folder.get(), "inflight", O_RDONLY | O_CLOEXEC));
    return read_from(file, 0).find_first_of("123456789") != std::string::npos;
}

}  // namespace

bool Session::may_rest() const {
    return programs_->rodata->config.may_rest != 0;
}

Outlook Session::look() {
    auto& shared = *programs_->bss;
    const Micros began = trace_now();
    const __u64 began_ns = shared.oldest_sleep = static_cast<__u64>(began) * 1000;
    Outlook outlook{.is_blind = run_once(programs_->progs.look_at_tasks) == 0};
    shared.looked_at = began_ns;
    if (shared.oldest_sleep < began_ns)
        outlook.oldest_sleep = static_cast<double>(began_ns - shared.oldest_sleep) / 1000;

    bool any_slow = false;
    traffic_taken_.resize(disk_folders_.size());
    for (std::uint32_t disk = 0; disk < disk_folders_.size(); ++disk) {
        const wbt_traffic now = traffic_of(programs_->maps.traffic, disk);
        const wbt_traffic before = std::exchange(traffic_taken_[disk], now);
        Outlook::OfDisk& seen = outlook.disks.emplace_back();
        seen.timed = now.completed - before.completed;
        if (seen.timed > 0)
            seen.latency =
                static_cast<double>(now.latency - before.latency) / static_cast<double>(seen.timed) / 1000;
        seen.is_stuck = seen.timed == 0 && has_requests(disk_folders_[disk]);
        any_slow |= now.slow != before.slow;
        outlook.is_blind |= now.undated != before.undated;
    }
    if (!any_slow && shared.is_stirred != 0) std::atomic_ref(shared.is_stirred) = 0;
    outlook.took = trace_now() - began;
    return outlook;
}

std::uint64_t Session::take_switches() {
    std::uint64_t total = 0;
    for (const __u64 count : per_cpu<__u64>(programs_->maps.switch_counts, 0)) total += count;
    return total - std::exchange(switches_taken_, total);
}

void Session::rest() {
    std::atomic_ref(programs_->bss->is_stirred) = 0;
    std::atomic_ref(programs_->bss->is_resting) = 1;
    run_once(programs_->progs.forget_waits, 0);
}

void Session::wake() {
    run_once(programs_->progs.forget_waits, 1);
    std::atomic_ref(programs_->bss->is_resting) = 0;
}

}  // namespace wbt
