// Knows how old the calls in progress are, so that a trace can begin in the middle of one.
#pragma once

#include <unordered_map>
#include <vector>

#include "analysis/trace/event.h"

namespace wbt::watch {

class LongCalls {
  public:
    void add(const Sleep& sleep) {
        Call& call = calls_[sleep.site->tid];
        if (!sleep.continues || call.seen == 0) call = {sleep.time - sleep.duration};
        call.seen = sleep.time;
        if (call.seen - call.began >= shortest) call.site = sleep.site;
    }

    // For each long one that may still go on, a sleep that stands for all of it until `time`.
    std::vector<Sleep> until(Micros time) {
        std::erase_if(calls_, [&](const auto& one) { return time - one.second.seen > longest_pause; });
        std::vector<Sleep> sleeps;
        for (const auto& [tid, call] : calls_) {
            if (call.site) sleeps.push_back({.time = time, .duration = time - call.began, .site = call.site});
        }
        return sleeps;
    }

  private:
    static constexpr Micros shortest = 100 * millisecond, longest_pause = 3 * second / 2;

    struct Call {
        Micros began = 0, seen = 0;
        SiteRef site;  // null while it is short
    };

    std::unordered_map<std::uint32_t, Call> calls_;  // by tid
};

}  // namespace wbt::watch
