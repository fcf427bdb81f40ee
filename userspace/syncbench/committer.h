// Makes the system calls of one test.
#pragma once

#include <cstdint>
#include <memory>
#include <random>
#include <string>
#include <vector>

#include <functional>
#include "analysis/base/result.h"
#include "userspace/syncbench/plan.h"
#include "userspace/syncbench/results.h"
#include "userspace/sys/files.h"

struct io_uring;

namespace wbt::syncbench {

// The files that a test works on.
struct Target {
    int directory = -1;
    std::vector<std::string> names;
    std::uint64_t file_bytes = 0;  // how far into each it may write
    const void* data = nullptr;    // aligned for O_DIRECT, and at least as long as a write
};

// The part of a file that one committer rewrites: apart from the next one's, in whole pages.
std::uint64_t region_bytes(const Test& test);

// Whether the error says that this kernel or file system does not offer what was asked.
bool is_refusal(const Error& error);

class Committer {
  public:
    // `index` counts from 0 to Test::committers. `test` and `target` must outlive the result.
    static Result<Committer> open(const Test& test, const Target& target, std::uint32_t index);

    // Does at least one operation. It ends early when the file has no more room or a stop is asked for.
    Result<Timing> operate_for(Micros duration);

    // Leaves nothing unwritten for the next test to pay for.
    Result<void> settle();

  private:
    struct CloseRing {
        void operator()(io_uring* ring) const;
    };

    Committer(const Test& test, const Target& target, std::uint32_t index);

    // False once a test that never writes to the same place twice has used up its part of the file.
    bool has_room() const { return offset_ + test_->op_bytes() <= limit_; }

    Result<void> operate();
    Result<UniqueFd> open_file(const std::string& name) const;
    Result<void> write_blocks(int fd);
    Result<void> write_block(int fd, std::uint64_t offset) const;
    Result<void> write_at_random();
    Result<void> sync(int fd) const;
    Result<void> operate_through_ring();
    Result<void> operate_and_reopen();

    const Test* test_;
    const Target* target_;
    std::uint64_t offset_, stride_, limit_;
    std::vector<UniqueFd> files_;
    std::unique_ptr<io_uring, CloseRing> ring_;
    std::minstd_rand random_;
};

// Called just before the first operation and just after the last.
struct Bracket {
    std::function<void()> begin, end;
};

// Runs the test's committers for `duration`, and for at least one operation each. It ends early when the
// file has no more room or a stop is asked for.
Result<Timing> measure(const Test& test, const Target& target, Micros duration, const Bracket& bracket);

}  // namespace wbt::syncbench
