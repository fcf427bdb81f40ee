// The shared log. A position counts the bytes inserted since the load began.
#pragma once

#include <condition_variable>
#include <cstdint>
#include <mutex>

#include "userspace/load/options.h"
#include "userspace/load/workspace.h"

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
