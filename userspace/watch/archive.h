// The directory of saved traces.
#pragma once

#include <cstdint>
#include <string>

#include "userspace/watch/history.h"

namespace wbt::watch {

struct ArchiveLimits {
    std::uint32_t traces = 50;
    std::uint64_t bytes = 256 * mib;
};

class Archive {
  public:
    // Fails now, rather than at the first stall, when the directory cannot be written to.
    static Result<Archive> open(const std::string& directory, ArchiveLimits limits);

    const std::string& directory() const { return directory_; }

    // Writes and syncs a new file, named after the wall-clock time, and gives its path. Then it removes
    // saved traces that are over the limits, those of earlier runs too: routine ones first, then the oldest.
    Result<std::string> save(const Snapshot& snapshot, Micros unix_time, bool routine = false) const;

  private:
    Archive(std::string directory, ArchiveLimits limits)
        : directory_(std::move(directory)), limits_(limits) {}

    void prune(const std::string& newest) const;

    std::string directory_;
    ArchiveLimits limits_;
};

}  // namespace wbt::watch
