#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>

namespace wbt {

// Handles items in order on a thread of its own, so that whoever offers them never waits for a disk
// or a terminal. The destructor waits until all are handled.
template <class Item>
class Worker {
  public:
    Worker(std::size_t capacity, std::function<void(const Item&)> handle)
        : capacity_(capacity), handle_(std::move(handle)), thread_([this] { work(); }) {}

    ~Worker() {
        std::unique_lock lock(mutex_);
        closing_ = true;
        lock.unlock();
        changed_.notify_one();
        thread_.join();
    }

    // Refuses the item while the sizes of those waiting add up to the capacity.
    [[nodiscard]] bool offer(Item item) {
        std::unique_lock lock(mutex_);
        if (backlog_ >= capacity_) return false;
        backlog_ += item.size();
        waiting_.push_back(std::move(item));
        lock.unlock();
        changed_.notify_one();
        return true;
    }

    // For the last items, which must not be refused.
    void lift_limit() {
        const std::lock_guard lock(mutex_);
        capacity_ = SIZE_MAX;
    }

  private:
    void work() {
        while (true) {
            std::unique_lock lock(mutex_);
            changed_.wait(lock, [this] { return closing_ || !waiting_.empty(); });
            if (waiting_.empty()) return;
            const Item item = std::move(waiting_.front());
            waiting_.pop_front();
            backlog_ -= item.size();
            lock.unlock();
            handle_(item);
        }
    }

    std::size_t capacity_;
    std::function<void(const Item&)> handle_;
    std::mutex mutex_;
    std::condition_variable changed_;
    std::deque<Item> waiting_;
    std::size_t backlog_ = 0;
    bool closing_ = false;
    std::thread thread_;
};

}  // namespace wbt
