// The answer: what a report's first screen says.
#include <fmt/core.h>

#include "analysis/output/forecast.h"
#include "analysis/output/text_sheet.h"

namespace wbt {
namespace {

void write_verdict(const Report& report, TextSheet& sheet) {
    constexpr std::string_view green = "32", red = "31", yellow = "33";
    sheet.bold(report.verdict, report.outcome == RunOutcome::healthy   ? green
                               : report.outcome >= RunOutcome::stalled ? red
                                                                       : yellow);
}

void write_findings(const Report& report, TextSheet& sheet) {
    sheet.list("Findings", finding_sentences(report, true));
}

void write_stories(const Report& report, const std::vector<Story>& stories, TextSheet& sheet) {
    std::uint64_t untold = report.incident_count;
    for (const Story& story : std::span(stories).first(std::min(stories.size(), most_stories))) {
        sheet.heading(incident_title(report, *story.incident));
        sheet.lines(story_lines(report, story, &story == stories.data()));
        untold -= 1 + story.repeats.size();
    }
    if (stories.size() <= most_stories) return;
    sheet.heading(counted(untold, "more incident") + ", with other causes");
    for (std::size_t at = most_stories; at < std::min(stories.size(), 2 * most_stories); ++at) {
        const Incident& incident = *stories[at].incident;
        sheet.line("  " + moment_words(report, incident.start_s) + "  ", incident_sentence(report, incident));
    }
}

void write_loose_advice(const Report& report, TextSheet& sheet) {
    const Lines lines = loose_advice_lines(report);
    if (!lines.empty()) sheet.heading("Advice");
    sheet.lines(lines);
}

void write_caveats(const Report& report, bool with_details, TextSheet& sheet) {
    std::vector<SentenceText> warnings = report.warnings;
    // It is about totals that only the details have.
    if (!with_details) std::erase(warnings, rest_warning(report));
    const std::vector<std::string> caps = cap_sentences(report);
    if (!caps.empty() || !report.blind_spots.empty() || !warnings.empty()) sheet.add("\n");
    for (const std::string& cap : caps) sheet.line("Disk: ", cap);
    for (const BlindSpot& spot : report.blind_spots) sheet.line("Not seen: ", spot.meaning);
    for (const std::string& warning : warnings) sheet.line("Warning: ", warning);
}

void write_next_steps(const Report& report, TextSheet& sheet) {
    if (!report.next_steps.empty()) sheet.heading("Next");
    for (const auto& [step, command] : report.next_steps) {
        sheet.line("  ", step);
        if (!command.empty()) sheet.add("    " + command + "\n");
    }
}

void write_likeness(const Likeness& likeness, TextSheet& sheet) {
    sheet.heading("The twin");
    for (const std::string& words : likeness.fitted) sheet.line("  fitted      ", words);
    for (const std::string& words : likeness.not_fitted) sheet.line("  not fitted  ", words);
    sheet.add("\n" + likeness_table(likeness) + "\n");
    sheet.bold(likeness.verdict);
}

// Two lines, in place of the details.
void write_scope(const Report& report, TextSheet& sheet) {
    if (const std::string figures = figures_words(report); !figures.empty()) sheet.line("", figures);
    const std::string date = date_words(report, report.start_s);
    const std::string when =
        "Covers " + (date.empty() ? seconds_words(report.start_s, report.start_s + report.duration_s)
                                  : length_words(report.duration_s) + " from " + date);
    const std::string hint = ". More: --details";
    const std::vector<FileSystem>& systems = report.metadata.file_systems;
    const std::string host = report.metadata.hostname.empty() ? "" : report.metadata.hostname + ":";
    std::string where = systems.empty() ? "" : ", on " + host + systems[0].path;
    if (systems.size() > 1) where += fmt::format(" and {} more", systems.size() - 1);
    if (display_width(printable(when + where + hint)) > sheet.style().width) where.clear();
    sheet.line("", when + where + hint);
}

bool shows_details(const Report& report, const TextStyle& style) {
    if (style.depth != Depth::usual) return style.depth == Depth::details;
    return report.outcome != RunOutcome::healthy && !(style.is_terminal && report.metadata.traced);
}

}  // namespace

std::string render_text(const Report& report, const TextStyle& style) {
    TextSheet sheet(style);
    const bool with_details = shows_details(report, style),
               is_healthy = report.outcome == RunOutcome::healthy;
    write_verdict(report, sheet);
    if (is_healthy && !with_details) write_scope(report, sheet);
    const bool findings_lead = report.outcome == RunOutcome::failing;
    if (findings_lead) write_findings(report, sheet);
    const std::vector<Story> stories = stories_of(report);
    write_stories(report, stories, sheet);
    write_loose_advice(report, sheet);
    if (!findings_lead) write_findings(report, sheet);
    write_caveats(report, with_details, sheet);
    write_next_steps(report, sheet);
    if (with_details) {
        write_details(report, stories, sheet);
    } else if (!is_healthy) {
        sheet.add("\n");
        write_scope(report, sheet);
    }
    if (report.likeness) write_likeness(*report.likeness, sheet);
    return sheet.take();
}

}  // namespace wbt
