#include "analysis/report/builder.h"

namespace wbt {

Result<ReportOptions> on_run_clock(ReportOptions options, const Metadata& metadata, bool has_local_dates) {
    const Micros origin = has_local_dates ? metadata.start : metadata.start_unix;
    const auto place = [&](const ClockTime& time, Micros near) -> Result<Micros> {
        if (origin == 0) {
            return fail_usage("this run has no dates, so --from and --to cannot take a time of day",
                              "count from its start, like --from 860s, or add --load-start");
        }
        if (has_local_dates && !time.zone.empty()) {
            return fail_usage("the log names no time zone, so it cannot be set against " + time.zone,
                              "write the time as the log does, or add --log-timezone");
        }
        WBT_TRY(unix_time, time.unix_time(has_local_dates ? "UTC" : options.clock_zone, origin + near));
        return unix_time - origin;
    };
    if (options.from_clock) {
        WBT_TRY(from, place(*options.from_clock, 0));
        options.from = from;
    }
    if (options.to_clock) {
        WBT_TRY(to, place(*options.to_clock, options.from.value_or(0)));
        options.to = to;
    }
    if (options.from && options.to && *options.to <= *options.from)
        return fail_usage("--to must be later than --from");
    if (options.from) options.from = std::max<Micros>(*options.from, 0);
    return options;
}

}  // namespace wbt
