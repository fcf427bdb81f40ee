#include "userspace/watch/flight_recorder.h"

#include <algorithm>

#include "userspace/sys/clock.h"

namespace wbt::watch {

FlightRecorder::FlightRecorder(const Metadata& metadata, const FlightOptions& options,
                               std::function<void(Capture)> save, Metrics* metrics)
    : options_(options),
      start_(metadata.start),
      own_pid_(metadata.recorder_pid),
      save_(std::move(save)),
      metrics_(metrics),
      history_(metadata, options.history),
      builder_(metadata, hooks()),
      now_(metadata.start) {}

ReportOptions FlightRecorder::hooks() {
    ReportOptions hooks{.keep_intervals = false, .keep_stalls = false};
    hooks.on_interval = [this](const Interval& interval) { on_interval(interval); };
    hooks.on_stall = [this](const Stall& stall) { on_stall(stall); };
    if (metrics_ != nullptr) {
        hooks.on_call = [this](const Site& site, Micros /*end*/, Micros duration) {
            metrics_->count_call(site.call, duration);
        };
    }
    return hooks;
}

void FlightRecorder::add(const Event& event) {
    now_ = time_of(event);
    history_.add(event);
    // A slow save must not count as a stall, which would ask for another save.
    const auto* sleep = std::get_if<Sleep>(&event);
    if (sleep == nullptr || sleep->site->process->pid != own_pid_) builder_.add(event);
    if (metrics_ != nullptr) metrics_->count_event(event);

    if (pending_ && (now_ >= pending_->due || about_to_forget())) save_pending();
    history_.trim();
    if (Micros time = requested_; time != 0 && now_ >= time && requested_.compare_exchange_strong(time, 0)) {
        save("signal", std::nullopt);
    }
}

// A stall whose start is gone already, because it outlasts the history, is in no hurry.
bool FlightRecorder::about_to_forget() const {
    return history_.start() <= pending_->began && history_.start_once_trimmed() > pending_->began;
}

void FlightRecorder::on_interval(const Interval& interval) {
    if (metrics_ != nullptr) metrics_->count_interval(interval, now_ - history_.start(), history_.bytes());
    // A disk that never answers ends no stall.
    if (interval.ongoing_ms >= to_ms(options_.threshold) && !is_saved(interval.end_s)) {
        want_save(interval.end_s - interval.ongoing_ms / 1000);
    }
}

void FlightRecorder::on_stall(const Stall& stall) {
    if (metrics_ != nullptr) metrics_->count_stall(stall);
    if (stall.duration_ms < to_ms(options_.threshold) || is_saved(stall.start_s + stall.duration_ms / 1000))
        return;
    want_save(stall.start_s);
    if (!pending_->worst || is_worse(stall, *pending_->worst)) pending_->worst = stall;
}

// The analysis runs a little behind the history, so it can report what the last trace already holds.
bool FlightRecorder::is_saved(double end_s) const {
    return end_s < to_seconds(saved_at_ - start_);
}

void FlightRecorder::want_save(double began_s) {
    if (pending_) return;
    // In a storm of stalls one trace holds many, so that the storm does not push older traces out. Half
    // the history still leaves the other half as context for the next stall.
    const Micros quiet_until = saved_at_ == 0 ? 0 : saved_at_ + options_.history.age / 2;
    pending_ = {start_ + static_cast<Micros>(began_s * second), std::max(now_ + options_.after, quiet_until)};
}

void FlightRecorder::save_pending() {
    save("stall", std::move(pending_->worst));
    pending_.reset();
    saved_at_ = now_;
}

void FlightRecorder::save(const std::string& trigger, std::optional<Stall> stall) {
    save_({trigger, unix_now(), std::move(stall), history_.snapshot(trigger), options_.threshold});
}

Snapshot FlightRecorder::finish() {
    // This reports the stalls that are still open.
    builder_.finish();
    if (pending_) save_pending();
    if (requested_.exchange(0) != 0) save("signal", std::nullopt);
    return history_.snapshot("exit");
}

}  // namespace wbt::watch
