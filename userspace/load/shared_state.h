// What the parent and its children share. All of it is lock-free, since any of
// them may be stopped or killed at any moment.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <limits>
#include <memory>
#include <span>
#include <vector>

#include "analysis/trace/event.h"
#include "userspace/load/commit_meter.h"

namespace wbt::load {

constexpr std::int64_t never_ns = std::numeric_limits<std::int64_t>::max();

constexpr std::int64_t to_ns(Micros time) {
    return time * 1000;
}

// Opens once, and wakes the sleepers of every process.
class Latch {
  public:
    void open();
    bool is_open() const { return word_.load() != 0; }
    // True as soon as it is open; false at the deadline.
    bool wait_until(std::int64_t deadline_ns);

  private:
    std::atomic<std::uint32_t> word_;
};

// Keeps the first error only: the later ones are usually its consequences.
class FirstError {
  public:
    void set(const Error& error);
    Result<void> check() const;

  private:
    std::atomic<bool> claimed_, complete_;
    std::array<char, 4608> message_{};
    std::array<char, 512> remedy_{};
    int system_errno_ = 0;
};

struct CheckpointNote {
    Micros time = 0;
    PhaseKind kind = PhaseKind::checkpoint_start;
    bool for_log_volume = false;
    std::uint64_t bytes = 0;  // written so far
};

// From the checkpointer to the parent. Notes that nobody takes in time are dropped.
class NoteQueue {
  public:
    void push(const CheckpointNote& note);
    std::vector<CheckpointNote> take();

  private:
    std::array<CheckpointNote, 1024> notes_;
    std::atomic<std::uint64_t> pushed_, taken_;
};

struct SharedState {
    std::atomic<int> ready_children;
    Latch started, stopped;
    std::atomic<std::int64_t> start_ns;
    std::atomic<std::int64_t> end_ns = never_ns;  // no transaction is due from here on
    FirstError error;

    CommitMeter meter;
    std::atomic<std::uint64_t> log_bytes, evicted_bytes;

    std::atomic<std::uint64_t> commits_begun, commits_ended;
    std::atomic<std::uint64_t> writers_completed;

    NoteQueue notes;
    std::atomic<std::uint64_t> checkpoints_completed;
    std::atomic<double> checkpoint_progress;  // of the latest checkpoint, from 0 to 1
    std::atomic<std::uint64_t> window;        // the adaptive window's present size

    // Called by a child once it is prepared. False when the load is called off instead.
    bool await_start();

    // Returns once as many commits have ended as have begun by now. Later ones are not waited for, so that
    // clients that never pause cannot starve the caller.
    void await_open_commits();

    // Records the error, if any, and then stops the whole load.
    void stop_on(const Result<void>& result);
};

using PageFlags = std::atomic<std::uint8_t>;

// An anonymous shared mapping with a SharedState and one byte for each data page.
class SharedMemory {
  public:
    static Result<std::unique_ptr<SharedMemory>> map(std::uint64_t pages);
    SharedMemory(const SharedMemory&) = delete;
    ~SharedMemory();

    SharedState& state() const { return *state_; }
    std::span<PageFlags> pages() const { return {reinterpret_cast<PageFlags*>(state_ + 1), pages_}; }

  private:
    SharedMemory(SharedState* state, std::uint64_t pages) : state_(state), pages_(pages) {}

    SharedState* state_;
    std::uint64_t pages_;
};

}  // namespace wbt::load
