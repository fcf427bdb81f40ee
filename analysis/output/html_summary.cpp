#include <fmt/core.h>

#include "analysis/output/html_parts.h"
#include "analysis/output/page.h"

namespace wbt {
namespace {

std::string masthead(const Report& report) {
    const Metadata& metadata = report.metadata;
    std::string html = "<header class=\"masthead\"><b>wbtrace</b>";
    const auto add = [&](const std::string& fact) { html += "<span>" + html_text(fact) + "</span>"; };
    for (const FileSystem& system : metadata.file_systems) {
        add(fmt::format("{} ({} on {})", system.path, system.type, system.source));
    }
    if (!metadata.hostname.empty()) add(metadata.hostname);
    if (!metadata.kernel.empty()) add("Linux " + metadata.kernel);
    if (const std::string date = date_words(report, report.start_s); !date.empty()) add(date);
    add(length_words(report.duration_s));
    if (!metadata.traced) add("no kernel trace");
    return html + "</header>\n";
}

// Only its first sentence is in large type.
std::string verdict_html(std::string_view verdict) {
    const std::size_t stop = verdict.find(". ");
    if (stop == std::string_view::npos) return html_text(verdict);
    return html_text(verdict.substr(0, stop + 2)) + "<span>" + html_text(verdict.substr(stop + 2)) +
           "</span>";
}

std::string notice_html(const std::string& text) {
    return "<p class=\"notice\">" + html_text(text) + "</p>\n";
}

std::string findings_html(const Report& report) {
    std::string html;
    for (const std::string& finding : finding_sentences(report, true)) html += notice_html(finding);
    return html;
}

std::string caveats_html(const Report& report) {
    std::string html;
    for (const std::string& cap : cap_sentences(report)) html += notice_html("The disk " + cap);
    for (const BlindSpot& spot : report.blind_spots) html += notice_html("Not seen: " + spot.meaning);
    for (const std::string& warning : report.warnings) html += notice_html("Warning: " + warning);
    return html;
}

// linesView() in assets/detail.js makes the same elements.
std::string lines_html(const Lines& lines) {
    std::string html;
    std::string_view above;
    for (const Line& line : lines) {
        if (std::exchange(above, line.label) != line.label) html += "<dt>" + html_text(line.label) + "</dt>";
        html += "<dd>";
        if (line.part) html += html_swatch(colour_of(*line.part)) + "<b>" + html_text(line.share) + "</b> ";
        html += html_text(line.words);
        if (!line.paste.empty()) html += "<code>" + html_text(line.paste) + "</code>";
        for (const std::string& note : line.notes) html += "<small>" + html_text(note) + "</small>";
        html += "</dd>\n";
    }
    return html.empty() ? html : "<dl class=\"lines\">\n" + html + "</dl>\n";
}

std::string story_html(const Report& report, const Story& story, std::size_t rank) {
    const Incident& incident = *story.incident;
    const std::string evidence = lines_html(evidence_lines(report, incident, rank));
    return fmt::format(
        "<section class=\"card story\">\n<h2>{}</h2>\n{}{}</section>\n",
        html_span_link(report, incident.start_s, incident.end_s, incident_title(report, incident)),
        lines_html(story_lines(report, story, rank == 0)),
        evidence.empty() ? "" : "<details><summary>Evidence</summary>" + evidence + "</details>\n");
}

std::string stories_html(const Report& report) {
    const std::vector<Story> stories = stories_of(report);
    std::string html;
    for (const Story& story : std::span(stories).first(std::min(stories.size(), most_stories)))
        html += story_html(report, story, &story - stories.data());
    if (html.empty()) return html;
    html = "<div class=\"columns stories\">\n" + html + "</div>\n";
    if (stories.size() <= most_stories) return html;
    return html +
           "<p class=\"notice\">More incidents have other causes: <a href=\"#incidents\">see all</a>.</p>\n";
}

std::string next_steps_html(const Report& report) {
    Lines lines;
    for (const auto& [step, command] : report.next_steps)
        lines.push_back({.label = "next", .words = step, .paste = command});
    return lines_html(lines);
}

}  // namespace

std::string colour_of(const Part& part) {
    return part.is_own_price() ? "own" : name_of(part.origin->cause);
}

std::string html_swatch(std::string_view colour) {
    return fmt::format("<i class=\"swatch\" style=\"background:var(--{})\"></i>", colour);
}

std::string html_span_link(const Report& report, double from_s, double to_s, std::string_view text) {
    if (report.intervals.empty()) return html_text(text);
    const double margin_s = std::max(15.0, (to_s - from_s) / 4);
    return fmt::format("<a href=\"#zoom={},{}&amp;select={},{}\">{}</a>",
                       to_the_ms(std::max(from_s - margin_s, 0.0)), to_the_ms(to_s + margin_s),
                       to_the_ms(from_s), to_the_ms(to_s), html_text(text));
}

std::string html_summary(const Report& report) {
    const bool findings_lead = report.outcome == RunOutcome::failing;
    return fmt::format(
               "{}<section class=\"card answer {}\">\n<h1>{}</h1>\n<p class=\"muted\">{}</p>\n</section>\n",
               masthead(report), name_of(report.outcome), verdict_html(report.verdict),
               html_text(figures_words(report))) +
           (findings_lead ? findings_html(report) : "") + stories_html(report) +
           html_section("Advice", lines_html(loose_advice_lines(report))) +
           (findings_lead ? "" : findings_html(report)) + caveats_html(report) +
           html_section("To learn more", next_steps_html(report));
}

}  // namespace wbt
