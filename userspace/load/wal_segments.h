#pragma once

#include <cstdint>

#include "userspace/load/wal.h"
#include "userspace/load/workspace.h"

namespace wbt::load {

// The log's files. There are never more than --max-wal-size holds: nothing will be recovered from
// them, so the oldest is reused or removed whatever the checkpointer has reached.
class WalSegments final : public WalStore {
  public:
    WalSegments(const LoadOptions& options, const Workspace& workspace);

    // Must come before the first write.
    Result<void> open_first() { return open_segment(0); }

    Result<void> write(std::uint64_t from, std::uint64_t to) override;
    Result<void> sync() override;

  private:
    Result<void> open_segment(std::uint64_t number);
    Result<void> create_segment(std::uint64_t number);

    WalOptions options_;
    const Workspace& workspace_;
    int open_flags_;
    Payload payload_;
    LoadFile file_;
    std::uint64_t number_ = 0;
    bool unsynced_ = false;
};

}  // namespace wbt::load
