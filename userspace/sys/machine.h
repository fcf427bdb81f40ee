// The facts about this machine that go into a trace.
#pragma once

#include <optional>

#include "analysis/trace/event.h"
#include "analysis/trace/metadata.h"
#include "userspace/sys/storage.h"

namespace wbt {

// The kernel, the storage, and the settings that steer writeback.
Metadata describe_machine(const Storage& storage);

std::optional<DirtyMemory> read_dirty_memory();

}  // namespace wbt
