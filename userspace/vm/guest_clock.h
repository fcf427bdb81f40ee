// The time of a guest that goes by its instructions, as the host can know it.
#pragma once

#include <deque>
#include <memory>
#include <optional>
#include <string>

#include "analysis/base/result.h"
#include "analysis/base/units.h"
#include "userspace/sys/files.h"

namespace wbt::vm {

// A connected pair. QEMU inherits `theirs`.
struct SocketPair {
    static Result<SocketPair> create();

    UniqueFd ours, theirs;
};

// It reads the machine's ACPI timer through QEMU's monitor.
class GuestClock {
  public:
    explicit GuestClock(SocketPair monitor) : monitor_(std::move(monitor)) {}

    int monitor_fd() const { return monitor_.theirs.get(); }

    // How far it has fallen behind the host's. After a pause in the readings, the earlier ones say nothing.
    Micros lag(bool after_pause);

  private:
    std::optional<std::uint32_t> read_timer();

    SocketPair monitor_;
    bool has_greeted_ = false;
    int unanswered_ = 0;
    std::string received_;
    std::uint64_t ticks_ = 0;
    std::optional<Micros> first_lag_;
    std::deque<Micros> lags_{0};
};

}  // namespace wbt::vm
