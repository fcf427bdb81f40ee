#include "userspace/load/measurement.h"

#include <algorithm>

#include "userspace/sys/clock.h"
#include "userspace/sys/signals.h"

namespace wbt::load {
namespace {

// The recorder accepts an event's own time for 50 ms.
constexpr Micros poll_period = 20 * millisecond;
constexpr Micros punctual = 40 * millisecond;

// How long after the end the transactions that were due before it may still begin.
constexpr Micros grace = 250 * millisecond;

constexpr Micros longest_overtime = 86400 * second;

class Measurement {
  public:
    Measurement(Processes& processes, const Observer& observer)
        : processes_(processes), shared_(processes.shared()), observer_(observer) {}

    Result<Outcome> run() {
        const Timing& timing = processes_.options().timing;
        if (timing.warm_up > 0) WBT_CHECK(warm_up(timing.warm_up));
        WBT_TRY(start, observer_.start_clock());
        forget_warm_up(start);
        earliest_end_ = start + timing.duration;
        set_end(earliest_end_ + (timing.finishes ? longest_overtime : 0));
        if (timing.warm_up == 0) processes_.begin(start);
        WBT_CHECK(sample_until_end());
        WBT_CHECK(sample_until_clients_finish());
        outcome_.log_bytes = shared_.log_bytes - outcome_.log_bytes;
        outcome_.evicted_bytes = shared_.evicted_bytes - outcome_.evicted_bytes;
        outcome_.window = shared_.window;
        outcome_.checkpoints = log_.records();
        outcome_.last_progress = shared_.checkpoint_progress;
        return outcome_;
    }

  private:
    Result<void> warm_up(Micros duration) {
        const Micros start = trace_now();
        processes_.begin(start);
        for (Micros now = start; now < start + duration; now = trace_now()) {
            if (!sleep_until(std::min(start + duration, now + poll_period))) {
                return fail("interrupted during the warm-up");
            }
            WBT_CHECK(processes_.check());
            for (const CheckpointNote& note : shared_.notes.take()) log_.add(note);
        }
        return {};
    }

    void forget_warm_up(Micros start) {
        shared_.meter.take_sample(processes_.options().clients, to_ns(start));
        for (const Phase& phase : log_.restart(start)) observer_.submit(phase);
        outcome_.log_bytes = shared_.log_bytes;
        outcome_.evicted_bytes = shared_.evicted_bytes;
        sampled_to_ = start;
    }

    void set_end(Micros end) {
        outcome_.end = end;
        processes_.end_at(end);
    }

    Result<void> poll() {
        for (const CheckpointNote& note : shared_.notes.take()) observer_.submit(log_.add(note));
        return processes_.check();
    }

    // The work is done, and the clients have worked off what it held up, or never will.
    bool is_finished(Micros now) {
        constexpr Micros settling = second / 2, longest_settling = 30 * second, caught_up = 100 * millisecond;
        const LoadOptions& options = processes_.options();
        const std::uint64_t checkpoints = options.checkpoint.interval > 0 ? options.checkpoint.count : 0;
        if (shared_.checkpoints_completed < checkpoints || shared_.writers_completed < options.writers.size())
            busy_at_ = now;
        if (!options.timing.finishes || now < std::max(earliest_end_, busy_at_ + settling)) return false;
        return now >= busy_at_ + longest_settling ||
               shared_.meter.oldest_waiting_ns(options.clients.count, to_ns(now)) < to_ns(caught_up);
    }

    Result<void> sample_until_end() {
        for (Micros now = trace_now(); now < outcome_.end; now = trace_now()) {
            const Micros next = sampled_to_ + second;
            if (next <= now) {
                // After a pause of this process, one sample covers all of the seconds that it missed.
                submit_sample(now - (now - next) % second);
                continue;
            }
            outcome_.interrupted = !sleep_until(std::min({next, now + poll_period, outcome_.end}));
            WBT_CHECK(poll());
            if (outcome_.interrupted || observer_.has_enough() || is_finished(now))
                set_end(std::min(trace_now(), outcome_.end));
        }
        const auto age =
            shared_.meter.oldest_waiting_ns(processes_.options().clients.count, to_ns(outcome_.end));
        outcome_.backlog = age.value_or(0) / to_ns(1);
        return {};
    }

    // The last sample takes in the transactions still open at the end. A stall that outlasts the run is
    // the one most worth seeing, so it gets further samples.
    Result<void> sample_until_clients_finish() {
        Micros last_seen = outcome_.end;
        WBT_CHECK(poll());
        while (!processes_.clients_finished()) {
            last_seen = trace_now();
            if (outcome_.interrupted || last_seen >= outcome_.end + grace) processes_.ask_to_stop();
            // One large transaction can take minutes, and Ctrl-C should not.
            if (stop_signal() != 0 && last_seen >= outcome_.end + second) processes_.abandon();
            if (last_seen > sampled_to_ + second && last_seen >= outcome_.end + punctual) {
                submit_sample(last_seen - (last_seen - sampled_to_) % second);
            }
            usleep(2 * millisecond);
            WBT_CHECK(poll());
        }
        submit_sample(last_seen < outcome_.end + punctual ? outcome_.end : trace_now());
        return {};
    }

    void submit_sample(Micros time) {
        LoadSample sample = shared_.meter.take_sample(processes_.options().clients, to_ns(time));
        sample.time = time;
        sample.duration = time - std::exchange(sampled_to_, time);
        outcome_.latency.merge(sample.histogram);
        observer_.submit(sample);
    }

    Processes& processes_;
    SharedState& shared_;
    const Observer& observer_;
    CheckpointLog log_;
    Outcome outcome_;
    Micros sampled_to_ = 0, earliest_end_ = 0, busy_at_ = 0;
};

}  // namespace

Result<Outcome> measure(Processes& processes, const Observer& observer) {
    return Measurement(processes, observer).run();
}

}  // namespace wbt::load
