#include "analysis/report/disk_meter.h"

namespace wbt {

Micros DiskMeter::add(const Request& request) {
    constexpr std::size_t most_gaps = 4096;
    constexpr Micros least_work = second / 10, longest_unflushed = 5 * second;
    constexpr double long_queue = 256 * kib;
    if (request.counted > 0) return 0;
    const Micros issued = request.time - request.in_device;
    Micros busy = std::max<Micros>(request.time - std::max(issued, end_), 0);
    if (issued > end_) idle_.push_back({end_, issued});
    if (idle_.size() > most_gaps) idle_.pop_front();
    while (!idle_.empty() && idle_.back().to > issued) {
        Span& gap = idle_.back();
        busy += gap.to - std::max(gap.from, issued);
        gap.to = issued;
        if (gap.empty()) idle_.pop_back();
    }
    end_ = std::max(end_, request.time);

    busy_ += busy;
    if (request.operation <= Operation::read && !request.failed) {
        bytes_ += static_cast<double>(request.bytes);
        byte_micros_ +=
            static_cast<double>(request.bytes) * static_cast<double>(request.in_device + request.queued);
    }
    // A cache takes writes in at once, and then they wait there.
    had_long_queue_ |= byte_micros_ >= long_queue * least_work || (has_write_cache_ && bytes_ >= 16 * mib);
    // What a cache has taken in is paid for only by its flush.
    const bool is_flush = request.operation == Operation::flush;
    if (is_flush) flushed_at_ = request.time;
    const bool is_paid = !has_write_cache_ || is_flush || request.time - flushed_at_ > longest_unflushed;
    if (busy_ >= least_work && is_paid && !request.more) {
        most_ = std::max(most_, bytes_ / to_seconds(busy_));
        bytes_ = byte_micros_ = 0, busy_ = 0;
    }
    return busy;
}

double DiskMeter::most_bytes_per_s() const {
    return most_ > 0 || busy_ == 0 ? most_ : bytes_ / to_seconds(busy_);
}

}  // namespace wbt
