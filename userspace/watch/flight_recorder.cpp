#include "userspace/watch/flight_recorder.h"

#include <algorithm>

#include "userspace/sys/clock.h"

namespace wbt::watch {
namespace {

Metadata with_threshold(Metadata metadata, Micros threshold) {
    metadata.remarks[threshold_remark] = std::to_string(threshold);
    return metadata;
}

}  // namespace

FlightRecorder::FlightRecorder(const Metadata& metadata, const FlightOptions& options,
                               std::function<void(Capture)> save, Metrics* metrics)
    : options_(options),
      start_(metadata.start),
      own_pid_(metadata.recorder_pid),
      save_(std::move(save)),
      metrics_(metrics),
      history_(with_threshold(metadata, options.threshold), options.history),
      builder_(metadata, hooks()),
      alarm_(options.threshold, options.history.age / 2),
      now_(metadata.start) {}

ReportOptions FlightRecorder::hooks() {
    ReportOptions hooks{.keep_intervals = false, .keep_stalls = false, .keep_incidents = false};
    hooks.on_interval = [this](const Interval& interval) { on_interval(interval); };
    hooks.on_stall = [this](const Stall& stall) { on_stall(stall); };
    hooks.on_harm = [this](const Harm& harm) { on_harm(harm); };
    if (metrics_ != nullptr) {
        hooks.on_untimed = [this](const UntimedCalls& calls) { metrics_->count_untimed(calls); };
        hooks.on_call = [this](const Site& site, Micros /*end*/, Micros duration) {
            metrics_->count_call(site.call, duration);
            if (std::exchange(wants_victim_, false)) metrics_->expect(victim_at(history_.metadata(), site));
        };
    }
    return hooks;
}

void FlightRecorder::add(const Event& event) {
    now_ = time_of(event);
    history_.add(event);
    // A slow save must not count as a stall, which would ask for another save.
    const auto* sleep = std::get_if<Sleep>(&event);
    const bool is_ours = sleep != nullptr && sleep->site->process->pid == own_pid_;
    // The live analysis names no table, and would keep every name for good.
    if (!is_ours && !std::holds_alternative<RelationName>(event)) builder_.add(event);
    if (metrics_ != nullptr) metrics_->count_event(event);

    if (pending_ && (now_ >= pending_->due || about_to_forget())) save_pending();
    history_.trim();
    if (Micros time = requested_; time != 0 && now_ >= time && requested_.compare_exchange_strong(time, 0)) {
        save("signal", {});
    }
}

// A stall whose start is gone already, because it outlasts the history, is in no hurry.
bool FlightRecorder::about_to_forget() const {
    return history_.start() <= pending_->began && history_.start_once_trimmed() > pending_->began;
}

void FlightRecorder::on_interval(const Interval& interval) {
    if (metrics_ != nullptr) metrics_->count_interval(interval, now_ - history_.start(), history_.bytes());
    wants_victim_ = true;
    if (interval.spike) troubled_until_ = now_ + 2 * second;
    // A disk that never answers ends no stall.
    if (interval.ongoing_ms >= to_ms(options_.threshold) && !is_saved(interval.end_s)) {
        want_save(interval.end_s - interval.ongoing_ms / 1000).for_stall = true;
    }
}

void FlightRecorder::on_stall(const Stall& stall) {
    if (metrics_ != nullptr) metrics_->count_stall(stall);
    if (stall.duration_ms < to_ms(options_.threshold) || is_saved(stall.start_s + stall.duration_ms / 1000))
        return;
    Pending& pending = want_save(stall.start_s);
    pending.for_stall = true;
    if (!pending.worst || is_worse(stall, *pending.worst)) pending.worst = stall;
}

void FlightRecorder::on_harm(const Harm& harm) {
    if (metrics_ != nullptr) count_harm(harm);
    const std::optional<double> began_s = alarm_.add(harm);
    if (began_s && !is_saved(harm.slice.start_s)) want_save(*began_s).for_incident = true;
}

void FlightRecorder::count_harm(const Harm& harm) {
    constexpr std::size_t longest_lead_in = 5;
    if (harm.ms <= 0 || harm.slice.storage == false) return lead_in_.clear();
    if (lead_in_.size() == longest_lead_in) lead_in_.pop_front();
    lead_in_.push_back(harm.slice);
    if (!harm.in_incident) return;
    for (const Incident& slice : std::exchange(lead_in_, {})) {
        const double own = own_share(slice);
        for (const HeldUp& thread : slice.held_up)
            metrics_->count_held_up(victim_of(history_.metadata(), thread), thread.ms, own);
        // A server's log tells that it held its clients back, but not which.
        if (slice.held_up.empty() && slice.throttle)
            metrics_->count_held_up({.role = slice.throttle->server}, slice.throttle->ms, own);
    }
}

// The analysis runs a little behind the history, so it can report what the last trace already holds.
bool FlightRecorder::is_saved(double end_s) const {
    return end_s < to_seconds(saved_at_ - start_);
}

FlightRecorder::Pending& FlightRecorder::want_save(double began_s) {
    if (pending_) return *pending_;
    // In a storm of stalls one trace holds many, so that the storm does not push older traces out. Half
    // the history still leaves the other half as context for the next stall.
    const Micros quiet_until = saved_at_ == 0 ? 0 : saved_at_ + options_.history.age / 2;
    pending_ = {start_ + static_cast<Micros>(began_s * second), std::max(now_ + options_.after, quiet_until)};
    return *pending_;
}

void FlightRecorder::save_pending() {
    const std::string trigger = pending_->for_stall ? "stall" : "incident";
    save(trigger, std::move(*pending_));
    pending_.reset();
    saved_at_ = now_;
}

void FlightRecorder::save(const std::string& trigger, Pending reasons) {
    save_({trigger, unix_now(), std::move(reasons.worst), history_.snapshot(trigger), options_.threshold,
           saved_at_, reasons.for_incident});
}

Snapshot FlightRecorder::finish() {
    // This reports the stalls that are still open.
    builder_.finish();
    if (pending_) save_pending();
    if (requested_.exchange(0) != 0) save("signal", {});
    return history_.snapshot("exit");
}

}  // namespace wbt::watch
