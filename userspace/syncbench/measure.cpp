#include "userspace/syncbench/measure.h"

#include <latch>
#include <thread>

#include "userspace/sys/clock.h"
#include "userspace/sys/signals.h"

namespace wbt::syncbench {
namespace {

Result<Timing> commit_for(Committer& committer, Micros duration) {
    Timing timing;
    const std::int64_t start = read_clock_ns();
    const std::int64_t deadline = start + duration * 1000;
    std::int64_t now = start;
    do {
        WBT_CHECK(committer.operate());
        const std::int64_t before = std::exchange(now, read_clock_ns());
        timing.latency.add(now - before);
    } while (now < deadline && committer.has_room() && stop_signal() == 0);
    timing.seconds = static_cast<double>(now - start) / 1e9;
    return timing;
}

// The calling thread is the first committer.
std::vector<Result<Timing>> commit_together(std::vector<Committer>& committers, Micros duration) {
    std::vector<Result<Timing>> timings(committers.size());
    std::latch ready(std::ssize(committers));
    const auto commit = [&](std::size_t index) {
        ready.arrive_and_wait();
        timings[index] = commit_for(committers[index], duration);
    };
    std::vector<std::jthread> threads;
    for (std::size_t index = 1; index < committers.size(); ++index) threads.emplace_back(commit, index);
    commit(0);
    threads.clear();
    return timings;
}

}  // namespace

Result<Timing> measure(const Test& test, const Target& target, Micros duration, const Bracket& bracket) {
    std::vector<Committer> committers;
    for (std::uint32_t index = 0; index < test.committers; ++index) {
        WBT_TRY(committer, Committer::open(test, target, index));
        committers.push_back(std::move(committer));
    }
    bracket.begin();
    const std::vector<Result<Timing>> timings = commit_together(committers, duration);
    bracket.end();

    Timing together;
    for (const Result<Timing>& timing : timings) {
        WBT_CHECK(timing);
        together.merge(*timing);
    }
    together.seconds /= test.committers;
    WBT_CHECK(committers[0].settle());
    return together;
}

}  // namespace wbt::syncbench
