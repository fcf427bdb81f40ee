#include "userspace/watch/alarm.h"

namespace wbt::watch {
namespace {

constexpr Micros shortest_window = 5 * second;

std::pair<Cause, std::uint64_t> main_job(const Incident& slice) {
    if (slice.culprits.empty()) return {Cause::unexplained, 0};
    const Origin& origin = *slice.culprits[0].origin;
    return {origin.cause, origin.process ? job_hash(*origin.process, origin.task) : 0};
}

}  // namespace

Alarm::Alarm(Micros threshold, Micros longest_ring)
    : threshold_ms_(to_ms(threshold)),
      window_s_(std::max(to_seconds(shortest_window), 2 * to_seconds(threshold))),
      longest_ring_s_(to_seconds(longest_ring)) {}

std::optional<double> Alarm::add(const Harm& harm) {
    const double now_s = harm.slice.end_s, since_s = now_s - window_s_;
    while (!window_.empty() && window_.front().start_s < since_s) window_.pop_front();
    std::erase_if(culprits_, [&](const auto& one) { return one.second.last_s < since_s; });
    if (harm.ms <= 0 || harm.slice.storage == false) return std::nullopt;

    window_.push_back({harm.slice.start_s, harm.ms});
    double held_ms = 0;
    for (const Slice& slice : window_) held_ms += slice.ms;
    if (!harm.in_incident || held_ms < threshold_ms_) return std::nullopt;

    Ringing& ringing = culprits_.try_emplace(main_job(harm.slice), Ringing{now_s, now_s}).first->second;
    ringing.last_s = now_s;
    if (now_s - ringing.first_s > longest_ring_s_) return std::nullopt;
    return window_.front().start_s;
}

}  // namespace wbt::watch
