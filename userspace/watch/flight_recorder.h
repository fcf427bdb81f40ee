// Keeps the recent past, and decides when it is worth saving.
#pragma once

#include <atomic>
#include <functional>
#include <optional>

#include "userspace/watch/alarm.h"
#include "userspace/watch/history.h"
#include "userspace/watch/metrics.h"
#include "userspace/watch/saver.h"

namespace wbt::watch {

struct FlightOptions {
    Micros threshold = 500 * millisecond;
    Micros after = 5 * second;  // how long the recording goes on past a stall before it is saved
    HistoryLimits history;
};

class FlightRecorder {
  public:
    // `save` must not block. `metrics` may be null.
    FlightRecorder(const Metadata& metadata, const FlightOptions& options, std::function<void(Capture)> save,
                   Metrics* metrics);

    // Events must come in time order.
    void add(const Event& event);

    // An incident may go on until then, so nothing should rest.
    Micros troubled_until() const { return troubled_until_; }

    // From any thread: saves once the events up to `time` have come.
    void save_at(Micros time) { requested_ = time; }

    // Saves what was still due, and gives all that is in memory.
    Snapshot finish();

  private:
    struct Pending {
        Micros began = 0;  // the start of the first stall or incident that it is for
        Micros due = 0;
        std::optional<Stall> worst;
        bool for_stall = false, for_incident = false;
    };

    ReportOptions hooks();
    void on_interval(const Interval& interval);
    void on_stall(const Stall& stall);
    void on_harm(const Harm& harm);
    void count_harm(const Harm& harm);
    bool is_saved(double end_s) const;
    Pending& want_save(double began_s);
    bool about_to_forget() const;
    void save_pending();
    void save(const std::string& trigger, Pending reasons);

    const FlightOptions options_;
    const Micros start_;
    const std::uint32_t own_pid_;
    std::function<void(Capture)> save_;
    Metrics* metrics_;
    History history_;
    ReportBuilder builder_;
    Alarm alarm_;
    std::deque<Incident> lead_in_;  // harm that will count if it grows into an incident
    bool wants_victim_ = true;
    Micros now_, troubled_until_ = 0;
    std::optional<Pending> pending_;
    Micros saved_at_ = 0;  // the last stall's trace; 0 before the first
    std::atomic<Micros> requested_{0};
};

}  // namespace wbt::watch
