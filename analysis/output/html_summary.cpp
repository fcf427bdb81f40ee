#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "analysis/base/dates.h"
#include "analysis/output/forecast.h"
#include "analysis/output/html_parts.h"
#include "analysis/output/log_words.h"
#include "analysis/output/page.h"
#include "analysis/output/victims.h"
#include "analysis/report/parts.h"

namespace wbt {
namespace {

std::string length_words(double seconds) {
    if (seconds < 600) return format_ms(seconds * 1000);
    return seconds < 7200 ? count_words(seconds / 60) + " min" : count_words(seconds / 3600) + " h";
}

std::string masthead(const Report& report) {
    const Metadata& metadata = report.metadata;
    std::string html = "<header class=\"masthead\"><b>wbtrace</b>";
    const auto add = [&](const std::string& fact) { html += "<span>" + html_text(fact) + "</span>"; };
    for (const FileSystem& system : metadata.file_systems) {
        add(fmt::format("{} ({} on {})", system.path, system.type, system.source));
    }
    if (!metadata.hostname.empty()) add(metadata.hostname);
    if (!metadata.kernel.empty()) add("Linux " + metadata.kernel);
    if (metadata.start_unix != 0) add(format_date(metadata.start_unix) + " UTC");
    add(length_words(report.duration_s));
    if (!metadata.traced) add("no kernel trace");
    return html + "</header>\n";
}

std::string notices(const Report& report) {
    std::string html;
    const auto add = [&](const std::string& text) {
        html += "<p class=\"notice\">" + html_text(text) + "</p>\n";
    };
    for (const Finding& finding : report.findings) {
        const std::string where = finding.site ? fmt::format(": {} {}", process_words(*finding.site->process),
                                                             call_words(report.metadata, *finding.site))
                                               : "";
        add(fmt::format("{} ({}×, first at {:.1f} s{})", finding.meaning, finding.count, finding.first_s,
                        where));
    }
    for (const std::string& cap : cap_sentences(report)) add("The disk " + cap);
    for (const BlindSpot& spot : report.blind_spots) add("Not seen: " + spot.meaning);
    for (const std::string& warning : report.warnings) add(warning);
    return html;
}

std::string tile(std::string_view label, const std::string& figure, const std::string& note) {
    return fmt::format("<div class=\"tile\">{}<b>{}</b>{}</div>\n", label, html_text(figure),
                       html_text(note));
}

std::string load_tiles(const LoadTotals& load) {
    std::string html = tile("Throughput", count_words(load.tps) + " tps",
                            count_words(std::round(load.transactions)) + " transactions");
    if (!load.latency.mean) return html;
    std::string spread;
    for (const auto& [name, ms] : {std::pair{"stddev", load.latency.p99 ? std::nullopt : load.latency.stddev},
                                   {"p99", load.latency.p99},
                                   {"max", load.latency.max}}) {
        if (ms) spread += fmt::format("{}{} {}", spread.empty() ? "" : ", ", name, format_ms(*ms));
    }
    return html + tile("Mean latency", format_ms(*load.latency.mean), spread);
}

std::string tiles(const Report& report) {
    std::string html = report.load ? load_tiles(*report.load) : "";
    if (!report.intervals.empty()) {
        const std::vector<Episode>& episodes = report.episodes;
        const auto worst = std::ranges::max_element(episodes, {}, &Episode::worst_ms);
        html += tile(
            "Spikes", count_words(static_cast<double>(episodes.size())),
            episodes.empty() ? "against this run's baseline" : "the worst at " + time_words(report, *worst));
    }
    if (report.metadata.traced) {
        html += tile("Stalls over " + format_ms(to_ms(report.metadata.slower_than)),
                     count_words(static_cast<double>(report.stall_count)),
                     format_ms(report.stalled_ms) + " in all");
    }
    if (!report.stalls.empty()) {
        const Stall& longest = report.stalls.front();
        html += tile("Longest stall", format_ms(longest.duration_ms),
                     fmt::format("{} at {:.1f} s", name_of(longest.site->call), longest.start_s));
    }
    return "<div class=\"tiles\">\n" + html + "</div>\n";
}

std::string blame_item(double ms, double whole_ms, Cause cause, std::string_view what,
                       const std::string& source) {
    return fmt::format("<li><b>{}</b><span>{}{} <span class=\"muted\">{}</span></span></li>\n",
                       html_text(percent_words(ms, whole_ms)), html_swatch(cause), html_text(what),
                       html_text(source));
}

// Each cause with its share and its largest part: a hundred backends should not make a hundred rows.
std::string blame_html(const Report& report, const PerCause<double>& by_cause,
                       const std::vector<Part>& parts) {
    const double whole_ms = std::accumulate(by_cause.begin(), by_cause.end(), 0.0);
    if (whole_ms <= 0) return {};
    std::string html = html_cause_bar(by_cause) + "<ul class=\"blame\">\n";
    for (const Cause cause : largest_first(by_cause)) {
        if (by_cause[cause] < whole_ms / 100) break;
        const auto largest =
            std::ranges::find(parts, cause, [](const Part& part) { return part.origin->cause; });
        std::string example;
        if (largest != parts.end()) {
            const std::string& detail = name_of(largest->origin->detail);
            const std::string source = source_words(report.metadata, *largest);
            example = detail + (detail.empty() || source.empty() ? "" : ": ") + source;
            if (!example.empty() && largest->ms < 0.9 * by_cause[cause]) example += ", among others";
        }
        html += blame_item(by_cause[cause], whole_ms, cause, label_of(cause), example);
    }
    return html + "</ul>\n";
}

std::string blame_section(const Report& report) {
    if (!report.short_waits_prevail) {
        return html_section("Whose work the stalls waited for",
                            blame_html(report, report.stalled_by_cause, report.stalled_blame));
    }
    return html_section("Whose work the waiting was for",
                        blame_html(report, report.waited_by_cause, report.blame));
}

std::string incident_html(const Report& report, const Incident& incident) {
    constexpr std::size_t most_culprits = 3;
    std::string html =
        fmt::format("<h3><a href=\"#timeline\" data-from=\"{:.3f}\" data-to=\"{:.3f}\">{}</a></h3>\n",
                    incident.start_s, incident.end_s, html_text(incident_words(report, incident)));
    if (!incident.held_up.empty()) html += "<p>Held up: " + html_text(held_up_words(incident)) + ".</p>\n";
    std::string queues;
    for (const std::string& line : queue_lines(report.metadata, incident))
        queues += "<li>" + html_text(line) + "</li>\n";
    if (!queues.empty()) html += "<ul>\n" + queues + "</ul>\n";
    if (incident.throttle) html += "<p>" + html_text(throttle_words(*incident.throttle)) + ".</p>\n";
    for (const std::string& said : log_lines(incident))
        html += "<p>The log says: " + html_text(said) + ".</p>\n";
    if (!report.metadata.traced) return html;
    if (incident.culprits.empty())
        return html + fmt::format("<p>Because of {}.</p>\n", html_text(no_culprit_words(incident)));
    html += "<ul class=\"blame\">\n";
    const double whole_ms = total_ms(incident.culprits);
    for (const Part& part :
         std::span(incident.culprits).first(std::min(incident.culprits.size(), most_culprits))) {
        if (part.ms < incident.culprits[0].ms / 20) break;
        const std::string session = session_words(part.origin->bytes_task());
        const std::string home = part.origin->process && !part.own ? cgroup_words(*part.origin->process) : "";
        html +=
            blame_item(part.ms, whole_ms, part.origin->cause, cause_words(*part.origin),
                       source_words(report.metadata, part) + home + (session.empty() ? "" : "; " + session));
    }
    html += "</ul>\n";
    if (const std::string disk = headroom_words(report, incident); !disk.empty())
        html += "<p>Disk: " + html_text(disk) + ".</p>\n";
    if (incident.without_culprit) html += "<p>Estimate: " + html_text(estimate_words(incident)) + ".</p>\n";
    return html;
}

std::string incidents_section(const Report& report) {
    constexpr std::size_t most_shown = 3;
    std::string html;
    for (const Incident* incident : told_incidents(report, most_shown))
        html += "<div class=\"incident\">" + incident_html(report, *incident) + "</div>\n";
    return html_section(report.incident_count > most_shown
                            ? fmt::format("Incidents: the worst {} of {}", most_shown, report.incident_count)
                            : "Incidents",
                        html);
}

std::string log_section(const Report& report) {
    std::string items;
    for (const LogNotice& kind : report.logs.kinds)
        items += "<li>" + html_text(notice_words(kind)) + "</li>\n";
    return html_section("In the server's log", items.empty() ? "" : "<ul>\n" + items + "</ul>\n");
}

std::string advice_section(const Report& report) {
    std::string items;
    for (const Advice& advice : report.advice) {
        items += fmt::format("<li><b>{}</b>{} <span class=\"muted\">{}. Price: {}.</span></li>\n",
                             html_text(advice.action),
                             advice.line.empty() ? "" : "<code>" + html_text(advice.line) + "</code>",
                             html_text(advice.evidence), html_text(advice.price));
    }
    return html_section("What to try", items.empty() ? "" : "<ul class=\"advice\">\n" + items + "</ul>\n");
}

}  // namespace

std::string html_swatch(Cause cause) {
    return fmt::format("<i class=\"swatch\" style=\"background:var(--{})\"></i>", name_of(cause));
}

std::string html_cause_bar(const PerCause<double>& ms) {
    const double whole_ms = std::accumulate(ms.begin(), ms.end(), 0.0);
    std::string html = "<div class=\"bar\">";
    for (const Cause cause : shown_causes) {
        if (ms[cause] <= whole_ms / 500) continue;
        html += fmt::format("<i style=\"flex:{:.1f};background:var(--{})\" title=\"{} {}\"></i>",
                            100 * ms[cause] / whole_ms, name_of(cause), label_of(cause),
                            html_text(percent_words(ms[cause], whole_ms)));
    }
    return html + "</div>";
}

std::string html_summary(const Report& report) {
    return fmt::format("{}<h1>{}</h1>\n{}<div class=\"columns\">\n{}{}</div>\n{}{}", masthead(report),
                       html_text(report.verdict), notices(report), incidents_section(report),
                       advice_section(report), tiles(report), blame_section(report) + log_section(report));
}

}  // namespace wbt
