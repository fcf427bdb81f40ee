#pragma once

#include <sys/types.h>

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "analysis/base/result.h"
#include "analysis/base/units.h"
#include "userspace/sys/user.h"

namespace wbt {

struct ChildOptions {
    std::vector<std::string> argv;  // the program is looked up in PATH; no shell reads these
    std::optional<User> user;
    int stdin_fd = -1, stdout_fd = -1, stderr_fd = -1;  // -1 keeps ours
    std::vector<std::string> environment;               // NAME=VALUE, added to ours
    std::string directory;                              // empty keeps ours
    bool dies_with_us = false;                          // killed when the starting thread ends
};

class ChildProcess {
  public:
    static Result<ChildProcess> start(const ChildOptions& options);

    ChildProcess(ChildProcess&& other) noexcept;
    // Kills the child if it still runs.
    ~ChildProcess();

    pid_t pid() const { return pid_; }

    // Its exit status as a shell gives it (128 + signal), or nothing if it still runs after `timeout`.
    std::optional<int> wait_for(Micros timeout);

    // Sends `signal`, and SIGKILL if that has not ended it after `grace`.
    int stop(int signal, Micros grace);

  private:
    friend bool rehearse(const std::function<void()>& work, Micros patience);
    explicit ChildProcess(pid_t pid) : pid_(pid) {}

    pid_t pid_;
    std::optional<int> status_;
};

// Tries `work` in a copy of this process, which is killed if it takes longer. What it has read is then
// cached, so the caller can do the same without waiting for a disk. A lock that another thread holds at the
// time is never let go of in the copy, so beside other threads a failure may be a false alarm.
bool rehearse(const std::function<void()>& work, Micros patience);

struct Ended {
    std::optional<int> status;  // empty when it was killed at the deadline
    std::string output, errors;
};

// Its streams are files in memory.
Result<Ended> run_to_end(ChildOptions options, std::string_view input = {}, Micros deadline = INT64_MAX);

Result<Ended> run_to_end(ChildOptions options, std::string_view input, const std::function<bool()>& give_up);

// Likewise, but it is killed once `give_up` says so. Its input is empty, unless the options name one.
Result<Ended> run_until(ChildOptions options, const std::function<bool()>& give_up);

}  // namespace wbt
