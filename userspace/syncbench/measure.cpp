#include "userspace/syncbench/committer.h"

#include <fmt/core.h>
#include <sched.h>

#include <latch>
#include <thread>

namespace wbt::syncbench {
namespace {

std::vector<Result<Timing>> commit_together(std::vector<Committer>& committers, Micros duration) {
    std::vector<Result<Timing>> timings(committers.size());
    std::latch ready(std::ssize(committers));
    const auto commit = [&](std::size_t index) {
        // Threads that share a descriptor table pay two atomic operations a call. A database's processes
        // do not. Where this is refused, only that is lost.
        unshare(CLONE_FILES);
        ready.arrive_and_wait();
        timings[index] = committers[index].operate_for(duration);
    };
    std::vector<std::jthread> threads;
    try {
        while (threads.size() < committers.size()) threads.emplace_back(commit, threads.size());
    } catch (const std::system_error& error) {
        timings.back() = fail(fmt::format("cannot start a committer: {}", error.code().message()));
        ready.count_down(std::ssize(committers) - std::ssize(threads));
    }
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
