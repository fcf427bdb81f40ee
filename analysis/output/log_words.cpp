#include "analysis/output/log_words.h"

#include "analysis/output/phrases.h"

namespace wbt {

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
