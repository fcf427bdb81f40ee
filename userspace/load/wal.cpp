#include "userspace/load/wal.h"

#include <algorithm>

namespace wbt::load {

Result<std::uint64_t> Wal::insert(std::uint64_t bytes) {
    Lock lock(mutex_);
    for (;;) {
        const std::uint64_t oldest_page = written_ / data_page_size * data_page_size;
        const std::uint64_t fits = std::min(bytes, oldest_page + buffers_ - inserted_);
        inserted_ += fits;
        bytes -= fits;
        if (bytes == 0) return inserted_;
        WBT_CHECK(write_or_wait(lock, oldest_page + data_page_size, false));
    }
}

Result<void> Wal::flush(std::uint64_t position) {
    Lock lock(mutex_);
    while (flushed_ < position) WBT_CHECK(write_or_wait(lock, inserted_, true));
    return {};
}

Result<void> Wal::flush_all() {
    WBT_TRY(position, insert(0));
    return flush(position);
}

Result<void> Wal::write_or_wait(Lock& lock, std::uint64_t to, bool durable) {
    WBT_CHECK(health_);
    if (writing_) {
        writer_left_.wait(lock);
        return {};
    }
    writing_ = true;
    const std::uint64_t from = written_;
    lock.unlock();
    Result<void> result = from < to ? store_.write(from, to) : Result<void>();
    if (result && durable) result = store_.sync();
    lock.lock();
    writing_ = false;
    health_ = result;
    if (result) written_ = to;
    if (result && durable) flushed_ = to;
    writer_left_.notify_all();
    return result;
}

}  // namespace wbt::load
