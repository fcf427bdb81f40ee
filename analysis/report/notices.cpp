#include "analysis/report/notices.h"

#include <fmt/core.h>

#include "analysis/report/words.h"
#include "analysis/servers/profile.h"

namespace wbt {
namespace {

// As for a trace, an incident goes on across a calm second.
constexpr double longest_calm_s = 1.5;
// Some logs count whole seconds, and so do a trace's incidents.
constexpr double matching_slack_s = 1;
// A server's readers pass on one long hold in pieces.
constexpr double same_hold_s = 0.001;
constexpr std::size_t most_listed_notices = 2000, most_log_incidents = 1000, most_notice_kinds = 64;
// It keeps the memory of `watch` flat.
constexpr std::size_t most_traced_notices = 1 << 16;

bool is_same_kind(const LogNotice& one, const LogNotice& other) {
    return one.server == other.server && one.kind == other.kind;
}

// `kinds` has a row for each kind.
void sum_up(const LogNotice& notice, std::vector<LogNotice>& kinds) {
    const auto sum =
        std::ranges::find_if(kinds, [&](const LogNotice& one) { return is_same_kind(one, notice); });
    if (sum == kinds.end()) {
        if (kinds.size() < most_notice_kinds) kinds.push_back(notice);
        return;
    }
    sum->start_s = std::min(sum->start_s, notice.start_s);
    sum->end_s = std::max(sum->end_s, notice.end_s);
    sum->longest_ms = std::max(sum->longest_ms, notice.longest_ms);
    sum->total_ms += notice.total_ms;
    sum->count += notice.count;
}

void sort_by_weight(std::vector<LogNotice>& notices) {
    std::ranges::stable_sort(notices, std::greater{}, [](const LogNotice& one) {
        return std::pair(one.blames_storage(), one.longest_ms);
    });
}

void keep_weightiest(std::vector<LogNotice>& notices, std::size_t most) {
    if (notices.size() <= most) return;
    sort_by_weight(notices);
    notices.resize(most);
    std::ranges::stable_sort(notices, {}, &LogNotice::start_s);
}

std::span<Incident> incidents_near(const LogNotice& notice, std::vector<Incident>& incidents,
                                   double slack_s) {
    const auto first = std::ranges::lower_bound(incidents, notice.start_s - slack_s, {}, &Incident::end_s);
    return {first,
            std::ranges::upper_bound(first, incidents.end(), notice.end_s + slack_s, {}, &Incident::start_s)};
}

std::vector<Incident> incidents_of(const std::vector<LogNotice>& notices) {
    std::vector<Incident> incidents;
    for (const LogNotice& notice : notices) {
        if (incidents.empty() || notice.start_s > incidents.back().end_s + longest_calm_s)
            incidents.push_back({.start_s = notice.start_s, .end_s = notice.end_s, .storage = true});
        Incident& incident = incidents.back();
        incident.end_s = std::max(incident.end_s, notice.end_s);
        incident.worst_ms = std::max(incident.worst_ms, notice.longest_ms);
        sum_up(notice, incident.notices);
    }
    return incidents;
}

void add_incidents_of(const std::vector<LogNotice>& notices, Report& report) {
    std::vector<Incident> incidents = incidents_of(notices);
    report.incident_count += incidents.size();
    std::ranges::stable_sort(incidents, std::greater{}, &Incident::worst_ms);
    incidents.resize(std::min(incidents.size(), most_log_incidents));
    std::ranges::move(incidents, std::back_inserter(report.incidents));
    std::ranges::stable_sort(report.incidents, {}, &Incident::start_s);
}

void warn_of_unmatched(const std::vector<LogNotice>& notices, Report& report) {
    std::vector<LogNotice> kinds;
    for (const LogNotice& notice : notices) {
        // A server can hold its clients back too briefly for an incident.
        if (notice.sense == NoticeSense::slow_storage || notice.longest_ms >= 1000) sum_up(notice, kinds);
    }
    for (const LogNotice& kind : kinds) {
        report.warnings.push_back(
            fmt::format("no incident matches what the server's log says from {:.1f} s on ({}); if clients "
                        "felt it, check that its "
                        "files are under --path, and the log's time zone",
                        kind.start_s, notice_words(kind)));
    }
}

}  // namespace

void NoticeKeeper::add(const Notice& notice) {
    const double end_s = to_seconds(notice.time - notice.age - start_), ms = to_ms(notice.duration);
    const LogNotice added{notice.server,     notice.kind, notice.words, notice.sense,
                          end_s - ms / 1000, end_s,       ms,           ms};
    if (LogNotice* last = notices_.empty() ? nullptr : &notices_.back();
        last != nullptr && added.sense == NoticeSense::throttle && is_same_kind(*last, added) &&
        std::abs(added.start_s - last->end_s) <= same_hold_s) {
        last->end_s = end_s;
        last->longest_ms = last->total_ms += ms;
        return;
    }
    notices_.push_back(added);
    if (traced_ && notices_.size() == most_traced_notices) keep_weightiest(notices_, most_traced_notices / 2);
}

void NoticeKeeper::finish(double from_s, double to_s, Report& report) {
    std::erase_if(notices_, [&](const LogNotice& one) { return one.end_s < from_s || one.start_s > to_s; });
    std::ranges::stable_sort(notices_, {}, &LogNotice::start_s);
    std::vector<LogNotice> unmatched;
    for (const LogNotice& notice : notices_) {
        sum_up(notice, report.logs.kinds);
        if (!notice.blames_storage()) continue;
        const std::span<Incident> confirmed = incidents_near(notice, report.incidents, matching_slack_s);
        if (confirmed.empty()) unmatched.push_back(notice);
        for (Incident& incident : confirmed) {
            sum_up(notice, incident.notices);
            // A trace knows better than the server why it waited.
            if (traced_) continue;
            incident.storage = true;
            incident.worst_ms = std::max(incident.worst_ms, notice.longest_ms);
        }
    }
    traced_ ? warn_of_unmatched(unmatched, report) : add_incidents_of(unmatched, report);
    for (const LogNotice& notice : notices_) {
        if (notice.blames_storage()) continue;
        for (Incident& incident : incidents_near(notice, report.incidents, 0))
            sum_up(notice, incident.notices);
    }
    for (Incident& incident : report.incidents) sort_by_weight(incident.notices);
    sort_by_weight(report.logs.kinds);
    keep_weightiest(notices_, most_listed_notices);
    report.logs.notices = std::move(notices_);
}

void add_advice_on_notices(Report& report) {
    if (report.metadata.traced) return;
    for (Incident& incident : report.incidents) {
        if (incident.storage != true) continue;
        const Report alone{.incidents = {incident},
                           .logs = {.kinds = incident.notices, .figures = report.logs.figures}};
        for (const Profile* profile : all_profiles())
            std::ranges::move(profile->advise_without_trace(alone), std::back_inserter(incident.advice));
    }
}

std::string notice_words(const LogNotice& notice) {
    const std::string longest = format_ms(notice.longest_ms);
    if (notice.count == 1)
        return notice.longest_ms > 0 ? notice.words + ": " + longest : std::string(notice.words);
    return fmt::format("{}: {} times{}", notice.words, count_words(static_cast<double>(notice.count)),
                       notice.longest_ms > 0 ? ", the longest " + longest : "");
}

}  // namespace wbt
