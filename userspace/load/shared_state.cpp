#include "userspace/load/shared_state.h"

#include <linux/futex.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <climits>

#include "userspace/sys/clock.h"

namespace wbt::load {

// std::atomic::wait has no deadline, and its futex is private to one process.
void Latch::open() {
    word_ = 1;
    syscall(SYS_futex, &word_, FUTEX_WAKE, INT_MAX, nullptr, nullptr, 0);
}

bool Latch::wait_until(std::int64_t deadline_ns) {
    const timespec deadline{deadline_ns / 1'000'000'000, deadline_ns % 1'000'000'000};
    while (!is_open() && read_clock_ns() < deadline_ns) {
        syscall(SYS_futex, &word_, FUTEX_WAIT_BITSET, 0, &deadline, nullptr, FUTEX_BITSET_MATCH_ANY);
    }
    return is_open();
}

void FirstError::set(const Error& error) {
    if (claimed_.exchange(true)) return;
    error.message.copy(message_.data(), message_.size() - 1);
    error.remedy.copy(remedy_.data(), remedy_.size() - 1);
    system_errno_ = error.system_errno;
    complete_ = true;
}

Result<void> FirstError::check() const {
    if (!complete_) return {};
    return Failure(Error{message_.data(), remedy_.data(), system_errno_});
}

void NoteQueue::push(const CheckpointNote& note) {
    if (pushed_ - taken_ == notes_.size()) return;
    notes_[pushed_ % notes_.size()] = note;
    ++pushed_;
}

std::vector<CheckpointNote> NoteQueue::take() {
    std::vector<CheckpointNote> notes;
    for (; taken_ < pushed_; ++taken_) notes.push_back(notes_[taken_ % notes_.size()]);
    return notes;
}

bool SharedState::await_start() {
    ++ready_children;
    started.wait_until(never_ns);
    return !stopped.is_open();
}

void SharedState::await_open_commits() {
    constexpr Micros poll = 50;
    const std::uint64_t begun = commits_begun;
    while (commits_ended < begun && !stopped.wait_until(read_clock_ns() + to_ns(poll))) {
    }
}

void SharedState::stop_on(const Result<void>& result) {
    if (result) return;
    error.set(result.error());
    stopped.open();
}

Result<std::unique_ptr<SharedMemory>> SharedMemory::map(std::uint64_t pages) {
    void* memory =
        mmap(nullptr, sizeof(SharedState) + pages, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED) {
        const int code = errno;
        return fail_errno(code, "cannot map the driver's shared memory", "a smaller --data-size");
    }
    return std::unique_ptr<SharedMemory>(new SharedMemory(new (memory) SharedState, pages));
}

SharedMemory::~SharedMemory() {
    munmap(state_, sizeof(SharedState) + pages_);
}

}  // namespace wbt::load
