#include "userspace/record/vigil.h"

#include <thread>

#include "userspace/sys/clock.h"

namespace wbt {
namespace {

// Among many thousands of threads it looks less often, so as to take no more than this of all CPUs.
constexpr double looking_share = 0.001;
constexpr Micros shortest_look_period = 50 * millisecond, longest_look_period = 200 * millisecond;

}  // namespace

Vigil::Vigil(Session& session, Decoder& decoder, RunningBackends running_backends, Decoder::Sink sink,
             Micros start)
    : session_(session),
      decoder_(decoder),
      running_backends_(std::move(running_backends)),
      sink_(std::move(sink)),
      cpus_(std::max(std::thread::hardware_concurrency(), 1U)),
      rota_(switched_off("spare_cpu") ? 0 : cpus_, start) {}

void Vigil::look(Micros now) {
    if (now >= next_look_) {
        const Outlook outlook = session_.look();
        lookout_.add(now, outlook);
        const auto affordable =
            static_cast<Micros>(static_cast<double>(outlook.took) / (looking_share * cpus_));
        next_look_ = now + std::clamp(affordable, shortest_look_period, longest_look_period);
    }
    const bool needed = is_needed(now);
    if (rest_until_ && (needed || now >= *rest_until_)) {
        wake(needed);
    } else if (rest_until_) {
        sink_(Rest{now, now - std::exchange(rest_told_until_, now)});
    } else if (needed && !knows_backends_) {
        find_backends();
    }
}

// Those that began to wait at rest. It reads every one's memory, which is too dear for a sample.
void Vigil::find_backends() {
    knows_backends_ = true;
    if (!running_backends_) return;
    std::vector<wbt_backend> backends = running_backends_();
    for (wbt_backend& backend : backends) backend.waiting_since = static_cast<__u64>(woken_at_) * 1000;
    session_.enter_backends(backends);
}

void Vigil::wake(bool for_trouble) {
    const bool attached = session_.wake();
    woken_at_ = trace_now();
    knows_backends_ = false;
    if (for_trouble) find_backends();
    session_.sweep();
    sink_(Rest{woken_at_, woken_at_ - rest_told_until_, for_trouble ? 0 : Rota::sample});
    decoder_.resume(woken_at_);
    decoder_.take_records();
    rota_.wake(woken_at_);
    rest_until_.reset();
    if (attached) return;
    sink_(Loss{woken_at_, woken_at_ - rest_told_until_, 1, "hooks_refused"});
    rest(woken_at_ + second);
}

void Vigil::rest_if_due() {
    if (rest_until_) return;
    const Micros now = trace_now();
    rota_.charge(now, session_.take_switches(), decoder_.take_records());
    if (const auto until = is_needed(now) ? std::nullopt : rota_.rest(now)) rest(*until);
}

void Vigil::rest(Micros until) {
    rest_told_until_ = trace_now();
    rest_until_ = until;
    session_.rest();
}

}  // namespace wbt
