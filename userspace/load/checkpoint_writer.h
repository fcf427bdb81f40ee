// How a checkpoint's pages reach the files: in place, or appended to new files.
#pragma once

#include <cstdint>
#include <memory>

#include "userspace/load/pacer.h"
#include "userspace/load/shared_state.h"
#include "userspace/load/workspace.h"

namespace wbt::load {

class CheckpointWriter {
  public:
    static Result<std::unique_ptr<CheckpointWriter>> open(const LoadOptions& options,
                                                          const Workspace& workspace, SharedState& shared);
    virtual ~CheckpointWriter() = default;

    virtual Result<void> write_page(std::uint64_t page) = 0;

    // As another process would write it: in place, and unknown to the pacer.
    Result<void> leave_dirty(std::uint64_t page);

    // Ends the write phase.
    virtual Result<void> finish_writing() = 0;

    // The sync phase.
    virtual Result<void> sync() = 0;

    Pacer& pacer() { return *pacer_; }

  protected:
    CheckpointWriter(const LoadOptions& options, SharedState& shared);

    virtual const LoadFile& file(std::uint64_t number) const = 0;
    Result<void> paced_write(const FileRange& range);

    const LoadOptions& options_;

  private:
    std::unique_ptr<Pacer> pacer_;
    Payload payload_{mib};
};

}  // namespace wbt::load
