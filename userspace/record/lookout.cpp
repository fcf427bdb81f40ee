#include "userspace/record/lookout.h"

#include <algorithm>
#include <utility>

namespace wbt {
namespace {

// Well short of any incident, so that the hooks see nearly all of one.
constexpr double long_wait = 30 * millisecond, spike = 10 * millisecond;
// A hiccup earns a short watch. Longer trouble earns as much again, since it tends to come in waves.
constexpr Micros shortest_alarm = 150 * millisecond, longest_alarm = 3 * second;

// As for an incident, three times the usual is a rise. A busy CPU adds this much to any wait.
constexpr double rise_factor = 3, rise_margin = 500;
constexpr std::size_t high_looks_of_rise = 6;
constexpr int samples_to_know = 10, samples_remembered = 400;
// By then the analysis has judged a whole second of a rise, and keeps the hooks on if it does harm.
constexpr Micros time_to_judge = 2500 * millisecond;

}  // namespace

bool Lookout::Gauge::add(Micros now, std::optional<double> micros) {
    is_spiking_ = false;
    if (risen_at_) {
        if (micros) risen_ += (*micros - risen_) / ++risen_samples_;
        if (now - *risen_at_ < time_to_judge) return false;
        // It is remembered for a short while only, in case it was an incident.
        if (risen_ > usual_) usual_ = risen_, usual_samples_ = samples_to_know;
        risen_at_.reset();
        high_.reset();
        return false;
    }
    const bool is_known = usual_samples_ >= samples_to_know;
    const double limit = rise_factor * usual_ + rise_margin;
    high_ <<= 1;
    high_[0] = is_known && micros > limit;
    is_spiking_ = high_[0] && ((high_[1] && high_[2]) || micros >= std::max(spike, rise_factor * limit));
    if (micros) {
        usual_samples_ = std::min(usual_samples_ + 1, samples_remembered);
        usual_ += ((is_known ? std::min(*micros, rise_factor * usual_) : *micros) - usual_) / usual_samples_;
    }
    if (high_.count() < high_looks_of_rise) return false;
    risen_at_ = now;
    risen_ = 0, risen_samples_ = 0;
    return true;
}

// Clients that queue behind a thread that is on a CPU, or behind a lock, show only in that commits cease.
bool Lookout::Disk::has_stopped(const Outlook::OfDisk& seen) {
    constexpr std::uint64_t requests_of_busy = 4;
    constexpr int steady_looks = 5, looks_to_judge = 50;
    stuck_looks = seen.is_stuck ? std::min(stuck_looks + 1, 2) : 0;
    if (seen.timed > 0) {
        const int before = std::exchange(silent_looks, 0) > 0 ? 0 : busy_looks;
        busy_looks = seen.timed >= requests_of_busy ? std::min(before + 1, steady_looks) : before;
        return false;
    }
    silent_looks = std::min(silent_looks + 1, looks_to_judge);
    // At the first look, an idle disk may just have been given a request.
    return stuck_looks == 2 || (busy_looks == steady_looks && silent_looks < looks_to_judge);
}

void Lookout::add(Micros now, const Outlook& outlook) {
    bool has_risen = sleeps_.add(now, outlook.oldest_sleep);
    bool is_acute = outlook.is_blind || outlook.oldest_sleep >= long_wait || sleeps_.is_spiking();
    disks_.resize(outlook.disks.size());
    for (std::size_t index = 0; index < disks_.size(); ++index) {
        const Outlook::OfDisk& seen = outlook.disks[index];
        Disk& disk = disks_[index];
        has_risen |= disk.latency.add(now, seen.latency);
        is_acute |= disk.has_stopped(seen) || seen.latency >= long_wait || disk.latency.is_spiking();
    }
    if (!is_acute && !has_risen) return;
    if (now > alarmed_until_) alarmed_since_ = now;
    const Micros length =
        has_risen ? time_to_judge : std::clamp(now - alarmed_since_, shortest_alarm, longest_alarm);
    alarmed_until_ = std::max(alarmed_until_, now + length);
}

}  // namespace wbt
