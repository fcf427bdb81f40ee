// Decides when one recording may give way to the next, which starts with an empty history.
#pragma once

#include <algorithm>
#include <atomic>
#include <optional>

#include "analysis/trace/event.h"

namespace wbt::watch {

class RestartClock {
  public:
    // `after` is how long a save goes on past its stall.
    explicit RestartClock(Micros after) : quiet_(std::clamp(after, second, impatience / 2)) {}

    // On the recorder's thread; the rest are for one other.
    void note(const Event& event) {
        if (const auto* sleep = std::get_if<Sleep>(&event)) {
            if (sleep->site->victim) note_wait(sleep->time, sleep->duration, sleep->unfinished);
        } else if (const auto* request = std::get_if<Request>(&event)) {
            note_wait(request->time, request->in_device, request->unfinished);
        }
    }

    // A disk that is never quiet must not put it off for ever, so in time it only waits for the stall at
    // hand.
    bool is_calm(Micros now) const {
        const bool impatient = wanted_since_ && now - *wanted_since_ >= impatience;
        return impatient ? now - stuck_at_ >= 3 * long_wait : now - slow_at_ >= quiet_;
    }

    // Mounts come in bunches, and a server after its mounts, so a wish has to last a moment.
    bool is_due(bool wanted, Micros now) {
        wanted_since_ = wanted ? std::optional(wanted_since_.value_or(now)) : std::nullopt;
        return wanted && now > *wanted_since_ && now >= attempted_at_ + pause_ && is_calm(now);
    }

    // Whether it works or not.
    void note_attempt(Micros now) {
        wanted_since_.reset();
        pause_ = now - attempted_at_ > 2 * longest_pause
                     ? shortest_pause
                     : std::clamp(2 * pause_, shortest_pause, longest_pause);
        attempted_at_ = now;
    }

  private:
    static constexpr Micros long_wait = 100 * millisecond, impatience = 60 * second;
    static constexpr Micros shortest_pause = 2 * second, longest_pause = 300 * second;

    void note_wait(Micros time, Micros duration, bool unfinished) {
        if (duration < long_wait) return;
        slow_at_ = time;
        if (unfinished) stuck_at_ = time;
    }

    const Micros quiet_;
    std::atomic<Micros> slow_at_ = 0, stuck_at_ = 0;
    std::optional<Micros> wanted_since_;
    Micros attempted_at_ = 0, pause_ = 0;
};

}  // namespace wbt::watch
