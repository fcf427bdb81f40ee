// How long one disk had work, and the most that it got done in such time.
#pragma once

#include <deque>

#include "analysis/attribution/blame.h"
#include "analysis/trace/event.h"

namespace wbt {

class DiskMeter {
  public:
    DiskMeter(Micros start, bool has_write_cache) : end_(start), has_write_cache_(has_write_cache) {}

    // Returns the busy time that the request adds.
    Micros add(const Request& request);

    // Over any tenth of a second of work, or all of it while there has been less.
    double most_bytes_per_s() const;

    // Otherwise that figure is only what it was asked for.
    bool had_long_queue() const { return had_long_queue_; }

  private:
    Micros end_;
    bool has_write_cache_;
    std::deque<Span> idle_;  // so far: a request that completes later may have been in the disk all along
    double bytes_ = 0, byte_micros_ = 0, most_ = 0;
    bool had_long_queue_ = false;
    Micros busy_ = 0, flushed_at_ = 0;
};

}  // namespace wbt
