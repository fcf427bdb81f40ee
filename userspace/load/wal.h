// The shared log. A position counts the bytes inserted since the load began.
#pragma once

#include <condition_variable>
#include <cstdint>
#include <mutex>

#include "userspace/load/options.h"

namespace wbt::load {

// Where the log goes. One thread at a time calls it.
class WalStore {
  public:
    virtual ~WalStore() = default;
    virtual Result<void> write(std::uint64_t from, std::uint64_t to) = 0;
    virtual Result<void> sync() = 0;
};

// Log buffers and group commit, as in PostgreSQL's AdvanceXLInsertBuffer and XLogFlush. After one
// failure every call fails without touching the store.
class Wal {
  public:
    Wal(WalStore& store, std::uint64_t buffers) : store_(store), buffers_(buffers) {}

    // Gives the record's end. While the buffers are full it writes out their oldest page, one at a time.
    Result<std::uint64_t> insert(std::uint64_t bytes);

    // Returns once `position` is durable. Whoever gets to write takes along all that is inserted by then.
    Result<void> flush(std::uint64_t position);
    Result<void> flush_all();

  private:
    using Lock = std::unique_lock<std::mutex>;

    // Waits for the present writer if there is one, and otherwise writes up to `to`.
    Result<void> write_or_wait(Lock& lock, std::uint64_t to, bool durable);

    WalStore& store_;
    std::uint64_t buffers_;
    std::mutex mutex_;
    std::condition_variable writer_left_;
    bool writing_ = false;
    std::uint64_t inserted_ = 0, written_ = 0, flushed_ = 0;
    Result<void> health_;
};

}  // namespace wbt::load
