// What follows the answer, for those who want to check it.
#include <fmt/core.h>

#include "analysis/output/log_words.h"
#include "analysis/output/text_sheet.h"
#include "analysis/output/waiting_table.h"

namespace wbt {
namespace {

constexpr std::size_t most_rows = 5;
constexpr std::size_t most_checkpoints = 20, most_incidents_in_a_terminal = 10;
constexpr double least_share_shown = 0.03;

void write_incident_list(const Report& report, const std::vector<Story>& stories, TextSheet& sheet) {
    if (report.incident_count <= std::min(stories.size(), most_stories)) return;
    const std::vector<const Incident*> shown =
        worst_incidents_in_order(report, sheet.style().is_terminal ? most_incidents_in_a_terminal : SIZE_MAX);
    sheet.heading(report.incident_count > shown.size()
                      ? fmt::format("Incidents (the worst {} of {})", shown.size(), report.incident_count)
                      : "Incidents");
    for (const Incident* listed : shown) {
        const Incident& incident = *listed;
        std::string facts = span_words(report, incident.start_s, incident.end_s);
        if (incident.worst_ms > 0) facts += ", longest wait " + format_ms(incident.worst_ms);
        if (const auto tps = report.lowest_tps(incident)) facts += ", lowest " + count_words(*tps) + " tps";
        const std::string phase = incident.episode ? phase_words(report, *report.worst_of(incident)) : "";
        if (!phase.empty()) facts += ", " + phase;
        if (report.metadata.traced || incident.storage == true)
            facts += ": " + because_words(report, incident);
        sheet.line(fmt::format("{:>4}  ", report.number_of(incident)), facts);
    }
}

void write_evidence(const Report& report, const std::vector<Story>& stories, TextSheet& sheet) {
    for (const Story& story : std::span(stories).first(std::min(stories.size(), 2 * most_stories))) {
        const Lines lines = evidence_lines(report, *story.incident, &story - stories.data());
        if (!lines.empty())
            sheet.heading(fmt::format("More on incident {}", report.number_of(*story.incident)));
        sheet.lines(lines);
    }
}

void write_waiting(const Report& report, TextSheet& sheet) {
    if (report.waited_ms <= 0) return;
    const WaitingTable table = waiting_table(report);
    std::vector<std::string> lines = table_lines({{19, true, 2}, {14, false, 0}, {0, false, 4}}, table.rows);
    for (std::size_t at = 0; at < table.causes.size(); ++at)
        lines[at + 1] = in_colour(lines[at + 1], table.causes[at], sheet.style());
    sheet.heading(waiting_title);
    sheet.add(table_text(lines));
}

void write_stall(const Report& report, const Stall& stall, std::size_t others, TextSheet& sheet) {
    const Site& site = *stall.site;
    const std::string moment = moment_words(report, stall.start_s);
    sheet.line(
        "",
        fmt::format(
            "{}{}{} {} {} {}{}{}",
            wall_clock_at(report, 0) ? fmt::format("{} ({:.2f} s): ", moment, stall.start_s) : moment + ": ",
            task_words(*site.process, site.task), cgroup_words(*site.process),
            call_words(report.metadata, site), stall.unfinished ? "had not returned after" : "took",
            format_ms(stall.duration_ms), stall.inferred ? " (inferred from its sleeps)" : "",
            others > 0 ? fmt::format("; {} more like it", others) : ""));
    sheet.lines({{"waited for", waits_words(stall, least_share_shown)}});
    sheet.lines(blame_lines(report.metadata, stall.blame, stall.duration_ms, 4, true));
}

void write_stalls(const Report& report, TextSheet& sheet) {
    std::vector<std::pair<const Stall*, std::size_t>> shown;
    for (const auto [longest, count] : report.stall_groups) {
        const Stall& stall = report.stalls[longest];
        if (shown.size() == most_rows || stall.duration_ms < report.stalls[0].duration_ms / 20) break;
        shown.emplace_back(&stall, count - 1);
    }
    // Whoever flushes a large file expects to wait. The news is who else did.
    std::stable_partition(shown.begin(), shown.end(), [](const auto& one) {
        return one.first->blame.empty() || !one.first->blame[0].is_by_itself();
    });
    if (!shown.empty()) sheet.heading("Worst stalls");
    for (const auto& [stall, others] : shown) {
        if (stall != shown[0].first) sheet.add("\n");
        write_stall(report, *stall, others, sheet);
    }
    if (const std::string why = latency_gap_words(report); !why.empty()) {
        sheet.add("\n");
        sheet.line("", why);
    }
}

void write_notices(const Report& report, const std::vector<Story>& stories, TextSheet& sheet) {
    std::vector<const Incident*> told;
    for (const Story& story : std::span(stories).first(std::min(stories.size(), most_stories)))
        told.push_back(story.incident);
    const std::vector<LogNotice> kinds = kinds_beyond(report, told);
    if (!kinds.empty()) sheet.heading("In the server's log");
    for (const LogNotice& kind : kinds) sheet.line("  ", notice_words(kind));
}

void write_checkpoints(const Report& report, TextSheet& sheet) {
    const std::vector<Checkpoint> shown = worst_checkpoints(report, most_checkpoints);
    if (shown.empty()) return;
    sheet.heading(shown.size() == report.checkpoints.size()
                      ? "Checkpoints"
                      : fmt::format("Checkpoints (the worst {} of {}; --format json has all)", shown.size(),
                                    report.checkpoints.size()));
    for (const Checkpoint& checkpoint : shown) {
        const std::string date = report.intervals.empty() ? date_words(report, checkpoint.start_s) : "";
        sheet.line(
            fmt::format("  {}  ", date.empty() ? moment_words(report, checkpoint.start_s) : date),
            checkpoint_words(report.metadata, checkpoint) +
                (checkpoint.approximate && checkpoint.knows_write ? " (its times are approximate)" : ""));
    }
}

void write_processes(const Report& report, TextSheet& sheet) {
    if (!report.processes.empty()) sheet.heading("Who waited");
    for (const ProcessWaiting& waiting :
         std::span(report.processes).first(std::min(report.processes.size(), most_rows))) {
        if (waiting.waited_ms < report.waited_ms / 100 && &waiting != report.processes.data()) break;
        sheet.line("", fmt::format("{}{}: {}", process_words(*waiting.process),
                                   cgroup_words(*waiting.process), format_ms(waiting.waited_ms)));
        sheet.lines(blame_lines(report.metadata, waiting.blame, waiting.waited_ms, 2, false));
    }
}

std::string load_words(const LoadTotals& load, const std::string& source) {
    std::string words =
        fmt::format("{} transactions, {} tps", count_words(load.transactions), count_words(load.tps));
    const Latency& latency = load.latency;
    for (const auto& [name, value] : {std::pair("latency", latency.mean),
                                      {"stddev", latency.stddev},
                                      {"p50", latency.p50},
                                      {"p99", latency.p99},
                                      {"p99.9", latency.p999},
                                      {"max", latency.max}}) {
        if (value) words += fmt::format(", {} {}", name, format_ms(*value));
    }
    if (load.failed > 0) words += fmt::format(", {} failed", load.failed);
    if (load.late) words += fmt::format(", {} late", *load.late);
    if (load.skipped) words += fmt::format(", {} skipped", *load.skipped);
    return source.empty() ? words : words + "; from the " + source;
}

void write_run(const Report& report, TextSheet& sheet) {
    const Metadata& metadata = report.metadata;
    if (!report.load && !metadata.traced) return;
    sheet.heading("Run");
    if (!report.intervals.empty())
        sheet.line("  ", span_words(report, report.start_s, report.start_s + report.duration_s));
    if (report.load) sheet.line("  ", load_words(*report.load, report.load_source));
    if (metadata.traced) {
        const std::string skipped =
            report.skipped_hooks > 0 ? ", " + counted(report.skipped_hooks, "hook") + " skipped by the kernel"
                                     : "";
        sheet.line("  ", fmt::format("Linux {}, {} events, {} lost{}; a stall is a call over {}",
                                     metadata.kernel, count_words(static_cast<double>(report.events)),
                                     report.lost_events, skipped, format_ms(to_ms(metadata.slower_than))));
    }
    for (const std::string& storage : storage_lines(metadata))
        sheet.add(wrap("  ", storage, sheet.style().width));
    for (const std::string& limitation : metadata.limitations) sheet.line("  Limited: ", limitation);
}

}  // namespace

void write_details(const Report& report, const std::vector<Story>& stories, TextSheet& sheet) {
    write_incident_list(report, stories, sheet);
    write_evidence(report, stories, sheet);
    write_stalls(report, sheet);
    write_notices(report, stories, sheet);
    sheet.list("Hints", finding_sentences(report, false));
    write_checkpoints(report, sheet);
    write_waiting(report, sheet);
    write_processes(report, sheet);
    write_run(report, sheet);
}

}  // namespace wbt
