#include "analysis/output/log_words.h"

#include <fmt/core.h>

#include "analysis/base/dates.h"
#include "analysis/output/phrases.h"

namespace wbt {

std::string date_words(const Report& report, double time_s) {
    if (report.logs.has_local_dates)
        return format_date(report.metadata.start + std::llround(time_s * second));
    const std::string date = wall_clock_words(report.metadata, time_s);
    return date.empty() ? date : date + " UTC";
}

std::string iso_start_of(const Report& report, const Incident& incident) {
    const bool is_local = report.logs.has_local_dates;
    const Micros origin = is_local ? report.metadata.start : report.metadata.start_unix;
    if (origin == 0) return {};
    const Micros time = origin + std::llround(incident.start_s * second);
    // A log times its incidents more finely than intervals do.
    const Micros ms = report.intervals.empty() ? time % second / millisecond : 0;
    std::string date = format_date(time);
    date.replace(date.find(' '), 1, "T");
    return date + (ms > 0 ? fmt::format(".{:03}", ms) : "") + (is_local ? "" : "Z");
}

std::vector<std::string> log_lines(const Incident& incident) {
    std::vector<std::string> lines;
    for (const LogNotice& notice : incident.notices) {
        if (incident.throttle && incident.throttle->kind == notice.kind) continue;
        lines.push_back((notice.blames_storage() ? "" : "meanwhile, ") + notice_words(notice));
    }
    return lines;
}

std::vector<LogNotice> kinds_beyond(const Report& report, const std::vector<const Incident*>& shown) {
    std::map<std::string, std::uint64_t> told;
    for (const Incident* incident : shown) {
        for (const LogNotice& notice : incident->notices) told[notice.server + notice.kind] += notice.count;
    }
    std::vector<LogNotice> kinds = report.logs.kinds;
    std::erase_if(kinds, [&](const LogNotice& kind) { return told[kind.server + kind.kind] >= kind.count; });
    return kinds;
}

Json notices_json(const std::vector<LogNotice>& notices) {
    return list_of(notices, [](const LogNotice& notice) {
        const auto if_timed = [](double ms) { return ms > 0 ? Json(rounded(ms)) : Json(nullptr); };
        return Json{{"server", notice.server},
                    {"kind", notice.kind},
                    {"sense", name_of(notice.sense)},
                    {"meaning", notice.words},
                    {"start_s", rounded(notice.start_s, 1e6)},
                    {"end_s", rounded(notice.end_s, 1e6)},
                    {"count", notice.count},
                    {"longest_ms", if_timed(notice.longest_ms)},
                    {"total_ms", if_timed(notice.total_ms)}};
    });
}

}  // namespace wbt
