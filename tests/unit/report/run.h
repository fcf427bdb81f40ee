// Builds a whole run by hand, and reports on it.
#pragma once

#include <gmock/gmock.h>

#include "analysis/report/builder.h"
#include "tests/unit/attribution/scene.h"

namespace wbt {

class WholeRun : public Scene, public testing::Test {
  protected:
    WholeRun() { metadata.finds_earlier_waits = metadata.times_async_io = true; }

    // Alone on the disk, one every `period` ms.
    void commits(double from, double to, double period = 10, double length = 2) {
        for (double time = from; time + length <= to; time += period) {
            request(time, time + length, own, 8 * kib);
            stall(time, time + length);
        }
    }

    // One commit that waits behind `origin`'s writes.
    void held(double from, double ms, const OriginRef& origin) {
        burst(from, static_cast<int>(ms / 10), origin);
        for (double now = from + 100; now < from + ms; now += 100) stall(from, now).unfinished = true;
        stall(from, from + ms);
    }

    // The load's second that ends at `end_s`.
    void load(int end_s, double transactions, Latency latency = {}) {
        events.emplace_back(LoadSample{.time = start + end_s * second,
                                       .duration = second,
                                       .transactions = transactions,
                                       .latency = latency});
    }

    void calm_load(int first_s, int last_s) {
        for (int end_s = first_s; end_s <= last_s; ++end_s) load(end_s, 100, {.mean = 3, .stddev = 1});
    }

    Report report(const ReportOptions& options = {}, Micros length = 20 * second) const {
        std::vector<Event> all = events;
        for (Micros time = 0; time <= length; time += second / 10) all.emplace_back(Tick{start + time});
        std::ranges::stable_sort(all, {}, time_of);
        ReportBuilder builder(metadata, options);
        for (const Event& event : all) builder.add(event);
        return builder.finish();
    }

    // "..##..": which intervals are spikes.
    static std::string spikes_of(const std::vector<Interval>& intervals) {
        std::string marks;
        for (const Interval& interval : intervals) marks += interval.spike ? '#' : '.';
        return marks;
    }

    const OriginRef writeback = share(Origin{Cause::kernel_writeback, Detail::background, culprit, "/big"});
};

}  // namespace wbt
