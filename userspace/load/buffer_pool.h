// The state of each data page. Pages have no content: only the system calls matter.
#pragma once

#include <cstdint>
#include <mutex>
#include <optional>
#include <span>
#include <vector>

#include "userspace/load/shared_state.h"

namespace wbt::load {

// Which pages must be written. Shared by the clients and the checkpointer.
class DirtyPages {
  public:
    explicit DirtyPages(std::span<PageFlags> pages) : pages_(pages) {}

    // True for the first change since the latest checkpoint began, which a full-page write would log.
    bool change(std::uint64_t page);

    // True when the evicting client has to write the page.
    bool evict(std::uint64_t page);

    // Fixes the checkpoint's list, in order. A page that changes from here on belongs to the next
    // checkpoint, so that the work does not depend on how fast this one goes.
    std::vector<std::uint32_t> begin_checkpoint();

    // False when a client has written the page meanwhile.
    bool claim_for_checkpoint(std::uint64_t page);

  private:
    std::span<PageFlags> pages_;
};

// Which pages are in the pool, by a clock sweep with usage counts like PostgreSQL's.
class ClockSweep {
  public:
    ClockSweep(std::uint64_t pages, std::uint64_t frames) : usage_(pages, absent), capacity_(frames) {}

    // Gives the page that had to leave, if any.
    std::optional<std::uint64_t> touch(std::uint64_t page);

  private:
    static constexpr std::int8_t absent = -1;

    std::mutex mutex_;
    std::vector<std::int8_t> usage_;  // by page
    std::vector<std::uint32_t> frames_;
    std::uint64_t capacity_;
    std::size_t hand_ = 0;
};

}  // namespace wbt::load
