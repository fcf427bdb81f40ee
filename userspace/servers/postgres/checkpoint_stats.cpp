#include "userspace/servers/postgres/checkpoint_stats.h"

#include <poll.h>

#include <algorithm>

#include "userspace/servers/postgres/server_memory.h"
#include "userspace/sys/clock.h"
#include "userspace/sys/processes.h"

namespace wbt::postgres {
namespace {

constexpr std::string_view stats_symbol = "CheckpointStats";
constexpr std::array stats_kinds{PhaseKind::checkpoint_start, PhaseKind::write_start, PhaseKind::sync_start,
                                 PhaseKind::sync_end, PhaseKind::checkpoint_end};

// The cluster's checkpointer, whichever process that is by now.
class Checkpointer {
  public:
    explicit Checkpointer(const Cluster& cluster) : cluster_(cluster) {}

    CheckpointStats read() {
        if (!memory_ && trace_now() >= next_search_) search();
        const auto stats = memory_ ? memory_->read<CheckpointStats>(address_) : std::nullopt;
        if (!stats) memory_.reset();
        return stats.value_or(CheckpointStats{});
    }

  private:
    void search() {
        const Micros began = trace_now();
        if (const auto pid = cluster_.find_process("checkpointer")) {
            if (auto memory = ServerMemory::of(*pid)) {
                address_ = memory->address_of(stats_symbol).value_or(0);
                memory_ = std::move(*memory);
            }
        }
        // A search goes through all the machine's processes.
        next_search_ = began + std::clamp(50 * (trace_now() - began), 50 * millisecond, second);
    }

    const Cluster& cluster_;
    std::optional<ServerMemory> memory_;
    std::uint64_t address_ = 0;
    Micros next_search_ = 0;
};

}  // namespace

std::vector<Phase> StatsPhases::follow(const CheckpointStats& stats, Micros now, Micros unix_time) {
    constexpr Micros year_2000 = 946'684'800 * second;
    constexpr std::uint64_t block_size = 8 * kib;
    // Going by a time's age, a step of the wall clock matters only between the noting and the reading.
    const auto time_at = [&](std::size_t index) {
        return now - (unix_time - year_2000 - std::clamp<std::int64_t>(stats.times[index], 0, INT64_MAX / 2));
    };
    std::vector<Phase> phases;
    const auto tell = [&](PhaseKind kind, Micros time, bool is_guess) {
        latest_ = std::clamp(time, latest_, std::max(now, latest_));
        phases.push_back({.time = latest_,
                          .kind = kind,
                          .bytes = kind == PhaseKind::checkpoint_end ? bytes_ : std::nullopt,
                          .approximate = is_guess || latest_ != time || now - time > oldest_exact});
    };

    if (stats.times.front() != current_) {
        // The next one, or the process's end, came between two readings.
        if (told_ > 0 && told_ < stats_kinds.size())
            tell(PhaseKind::checkpoint_end, stats.times.front() != 0 ? time_at(0) : now, true);
        current_ = stats.times.front();
        const bool ended_before = stats.times.back() != 0 && time_at(4) < trace_start_;
        told_ = ended_before ? stats_kinds.size() : 0;
        joined_late_ = time_at(0) < trace_start_;
        bytes_.reset();
    }
    // One that is skipped because the server is idle has a start too, but never a write phase.
    if (current_ == 0 || stats.times[1] == 0) return phases;
    if (stats.times[2] != 0 && !joined_late_) bytes_ = std::max(stats.buffers_written, 0) * block_size;
    for (; told_ < stats_kinds.size() && stats.times[told_] != 0; ++told_)
        tell(stats_kinds[told_], time_at(told_), false);
    return phases;
}

Result<std::unique_ptr<CheckpointPoller>> CheckpointPoller::open(const Cluster& cluster) {
    if (!cluster.postmaster) return fail("the server is not running");
    WBT_TRY(memory, ServerMemory::of(*cluster.postmaster));
    if (!memory.address_of(stats_symbol)) return fail("the server's program does not export their times");
    return std::make_unique<CheckpointPoller>(cluster);
}

void CheckpointPoller::start(EventSink sink, bool thrifty) {
    poller_ = std::jthread(
        [this, sink = std::move(sink), thrifty, started = trace_now()](const std::stop_token& stop) {
            const UniqueFd postmaster = handle_of(*cluster_.postmaster);
            pollfd ended{postmaster.get(), POLLIN, 0};
            Checkpointer checkpointer(cluster_);
            StatsPhases phases(started);
            const auto look = [&] {
                const CheckpointStats stats = checkpointer.read();
                // In this order, a delay between the two cannot put a phase before its time.
                const Micros unix_time = unix_now();
                for (const Phase& phase : phases.follow(stats, trace_now(), unix_time)) sink(phase);
            };
            for (; !stop.stop_requested() && ended.revents == 0;
                 poll(&ended, thrifty ? 1 : 0, thrifty ? 200 : 10))
                look();
            look();
        });
}

}  // namespace wbt::postgres
