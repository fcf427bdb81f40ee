// The facts about this machine that go into a trace.
#pragma once

#include <ctime>
#include <optional>

#include "analysis/trace/event.h"
#include "analysis/trace/metadata.h"
#include "userspace/sys/storage.h"

namespace wbt {

// The kernel, the storage, and the settings that steer writeback.
Metadata describe_machine(const Storage& storage);

// What tuning_of() would give if the machine were described now.
Settings read_tuning(std::vector<Disk> disks);

std::optional<DirtyMemory> read_dirty_memory();

class CpuGauge {
  public:
    CpuGauge();
    std::optional<CpuUse> read() const;

  private:
    std::vector<clockid_t> kswapd_clocks_;
};

}  // namespace wbt
