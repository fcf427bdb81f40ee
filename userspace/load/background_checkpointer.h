// The load driver's checkpointer on its own, to disturb another measurement.
#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "analysis/base/result.h"
#include "analysis/base/units.h"

namespace wbt {

namespace load {
class Workspace;
class Processes;
}  // namespace load

// A child process, wbt-checkpoint, that rewrites `bytes` of data and fsyncs it, again and again.
class BackgroundCheckpointer {
  public:
    // Checks the free space, fills a file in a new directory under `path`, and forks. The child ends
    // with the calling thread.
    static Result<std::unique_ptr<BackgroundCheckpointer>> start(const std::string& path,
                                                                 std::uint64_t bytes = 64 * mib);

    // Ends the child and removes its files.
    ~BackgroundCheckpointer();

    std::uint64_t checkpoints_completed() const;

    // Ends the child. Fails if it had stopped early, on an I/O error for instance.
    Result<void> stop();

  private:
    BackgroundCheckpointer() = default;

    std::unique_ptr<load::Workspace> workspace_;
    std::unique_ptr<load::Processes> processes_;
};

}  // namespace wbt
