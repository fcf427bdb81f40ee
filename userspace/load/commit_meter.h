#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <optional>

#include "analysis/trace/event.h"
#include "userspace/load/options.h"

namespace wbt::load {

// The clients' latencies, in memory that the processes share. It takes no lock, so that clients that
// are stopped or stuck cannot hold up the progress line that should show it.
class CommitMeter {
  public:
    // The client's next transaction is due at this time, which may be in the future; 0 when it has none.
    void expect(int client, std::int64_t due_ns) {
        due_ns_[client].value.store(due_ns, std::memory_order_relaxed);
    }
    void completed(std::int64_t latency_ns, std::int64_t lag_ns, bool late);
    void skipped() { ++skipped_; }

    // The age of the oldest transaction that is due and not complete.
    std::optional<std::int64_t> oldest_waiting_ns(int clients, std::int64_t now_ns) const;

    // What completed since the last call, without `time` and `duration`. For one reader.
    LoadSample take_sample(const ClientOptions& clients, std::int64_t now_ns);

    // The worst latency since the last call, or 0. For one other reader.
    std::int64_t take_peak_ns() { return peak_ns_.exchange(0); }

    struct Totals {
        std::uint64_t count = 0;
        std::int64_t sum_ns = 0;
    };
    Totals totals() const { return {total_count_, total_ns_}; }

  private:
    struct alignas(64) Slot {
        std::atomic<std::int64_t> value;
    };

    Histogram take_histogram();

    std::array<Slot, max_clients> due_ns_;
    std::array<std::atomic<std::uint64_t>, Histogram::bucket_limit> buckets_;
    std::atomic<double> sum_ms_, sum_squares_ms_;
    std::atomic<std::int64_t> max_ns_, peak_ns_, lag_ns_, total_ns_;
    std::atomic<std::uint64_t> skipped_, late_, total_count_;
};

}  // namespace wbt::load
