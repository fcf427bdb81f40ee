#include "analysis/report/builder.h"

namespace wbt {

Result<ReportOptions> on_run_clock(ReportOptions options, const Metadata& metadata, bool has_local_dates,
                                   Micros length) {
    constexpr Micros day = 86400 * second;
    const Micros origin = has_local_dates ? metadata.start : metadata.start_unix;
    std::string zone = has_local_dates ? "UTC" : options.clock_zone;
    for (const auto& time : {options.to_clock, options.from_clock}) {
        if (time && !time->zone.empty()) zone = time->zone;
    }
    const auto place = [&](const ClockTime& time, Micros after) -> Result<Micros> {
        if (origin == 0) {
            return fail_usage("this run has no dates, so --from and --to cannot take a time of day",
                              "count from its start, like --from 860s, or add --load-start");
        }
        if (has_local_dates && !time.zone.empty()) {
            return fail_usage("the log names no time zone, so it cannot be set against " + time.zone,
                              "write the time as the log does, or add --log-timezone");
        }
        WBT_TRY(nearest, time.unix_time(zone, origin + after));
        // A time that is shown for the run's first second lies just before it.
        if (time.has_day || nearest > origin + after - second) return nearest - origin;
        WBT_TRY(next, time.unix_time(zone, nearest + day));
        return (next - origin < length ? next : nearest) - origin;
    };
    if (options.from_clock) {
        WBT_TRY(from, place(*options.from_clock, 0));
        options.from = from;
    }
    if (options.to_clock) {
        WBT_TRY(to, place(*options.to_clock, std::max<Micros>(options.from.value_or(0), 0)));
        options.to = to;
    }
    if (options.from && options.to && *options.to <= *options.from)
        return fail_usage("--to must be later than --from");
    // Times are shown without their fraction, and an interval that is shown as beginning before --to counts.
    if (options.to_clock && options.to_clock->local % second == 0)
        options.to = options.to.value_or(0) + origin % second;
    if (options.from) options.from = std::max<Micros>(*options.from, 0);
    return options;
}

}  // namespace wbt
