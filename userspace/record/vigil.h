// Rests a session's costly hooks while all is well, and wakes them for samples and for trouble.
#pragma once

#include <atomic>

#include "userspace/probe/decoder.h"
#include "userspace/record/lookout.h"
#include "userspace/record/rota.h"

namespace wbt {

class Vigil {
  public:
    using RunningBackends = std::function<std::vector<wbt_backend>()>;

    // It keeps references to the first two. `running_backends` may be empty.
    Vigil(Session& session, Decoder& decoder, RunningBackends running_backends, Decoder::Sink sink,
          Micros start);

    // It must be the first thing that the thread does on waking, since its arrival dates the sleeps.
    void look(Micros now);
    // After the ring has been drained.
    void rest_if_due();

    bool is_resting() const { return rest_until_.has_value(); }
    // While it rests, nothing needs doing before then.
    Micros next_look() const { return next_look_; }

    // From any thread.
    void stay_awake_until(Micros time) { needed_until_ = time; }

  private:
    bool is_needed(Micros now) const {
        return now < std::max<Micros>(lookout_.alarmed_until(), needed_until_);
    }
    void sweep(bool with_backends);
    void wake(bool for_trouble);

    Session& session_;
    Decoder& decoder_;
    RunningBackends running_backends_;
    Decoder::Sink sink_;
    unsigned cpus_;
    Lookout lookout_;
    Rota rota_;
    std::optional<Micros> rest_until_;
    Micros rest_told_until_ = 0, next_look_ = 0;
    bool knows_backends_ = true;
    std::atomic<Micros> needed_until_{0};
};

}  // namespace wbt
