#include "userspace/record/vigil.h"

#include <thread>

#include "userspace/sys/clock.h"

namespace wbt {
namespace {

// Among many thousands of threads it looks less often, so as to take no more than this of all CPUs.
constexpr double looking_share = 0.001;
constexpr Micros shortest_look_period = 50 * millisecond, longest_look_period = 150 * millisecond;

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
        sweep(true);
    }
}

// For the waits that began at rest. Reading every backend's memory is too dear for a sample.
void Vigil::sweep(bool with_backends) {
    knows_backends_ = with_backends;
    if (with_backends && running_backends_) session_.enter_backends(running_backends_());
    session_.sweep();
}

void Vigil::wake(bool for_trouble) {
    session_.wake();
    const Micros now = trace_now();
    sweep(for_trouble);
    sink_(Rest{now, now - rest_told_until_, for_trouble ? 0 : Rota::sample});
    decoder_.resume(now);
    decoder_.take_records();
    rota_.wake(now);
    rest_until_.reset();
}

void Vigil::rest_if_due() {
    if (rest_until_) return;
    const Micros now = trace_now();
    rota_.charge(now, session_.take_switches(), decoder_.take_records());
    rest_until_ = is_needed(now) ? std::nullopt : rota_.rest(now);
    if (!rest_until_) return;
    rest_told_until_ = now;
    session_.rest();
}

}  // namespace wbt
