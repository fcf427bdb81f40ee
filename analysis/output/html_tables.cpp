#include <fmt/core.h>

#include <algorithm>

#include "analysis/output/html_parts.h"
#include "analysis/output/page.h"
#include "analysis/output/waiting_table.h"
#include "analysis/report/notices.h"
#include "analysis/report/parts.h"

namespace wbt {
namespace {

using Rows = std::vector<std::vector<std::string>>;

constexpr std::size_t max_rows = 20;
constexpr std::size_t max_checkpoint_rows = 300;

std::string count_cell(std::uint64_t count) {
    return count_words(static_cast<double>(count));
}

std::string muted(const std::string& text) {
    return " <span class=\"muted\">" + html_text(text) + "</span>";
}

std::string note(const std::string& text) {
    return text.empty() ? text : "<p class=\"muted\">" + html_text(text) + "</p>\n";
}

std::string heading_of(std::string_view things, std::size_t shown, std::size_t all) {
    return shown == all ? std::string(things) : fmt::format("{}: the worst {} of {}", things, shown, all);
}

std::string incidents(const Report& report) {
    Rows rows;
    for (const Incident* listed : worst_incidents_in_order(report, most_incidents_on_a_page)) {
        const Incident& incident = *listed;
        const Interval* worst = report.worst_of(incident);
        const auto tps = report.lowest_tps(incident);
        rows.push_back({std::to_string(report.number_of(incident)),
                        html_span_link(report, incident.start_s, incident.end_s,
                                       span_words(report, incident.start_s, incident.end_s)),
                        incident.worst_ms > 0 ? format_ms(incident.worst_ms) : "",
                        tps ? count_words(*tps) : "",
                        incident.held_up.empty() ? "" : format_ms(incident.lost_ms()),
                        (incident.culprits.empty() ? "" : html_swatch(colour_of(incident.culprits[0]))) +
                            html_text(because_words(report, incident)),
                        worst != nullptr ? html_text(phase_words(report, *worst)) : ""});
    }
    return "<div id=\"incidents\">" +
           html_section(heading_of("Incidents", rows.size(), report.incident_count),
                        html_table({">No.", "When", ">Longest wait", ">Lowest tps", ">Its clients lost",
                                    "Because of", "Phase"},
                                   rows)) +
           "</div>\n";
}

std::string log_notices(const Report& report) {
    std::string items;
    for (const LogNotice& kind : report.logs.kinds)
        items += "<li>" + html_text(notice_words(kind)) + "</li>\n";
    return html_section("In the server's log", items.empty() ? "" : "<ul>\n" + items + "</ul>\n");
}

std::string hints(const Report& report) {
    std::string html;
    for (const std::string& hint : finding_sentences(report, false))
        html += "<p>" + html_text(hint) + "</p>\n";
    return html_section("Hints", html);
}

std::vector<std::string> checkpoint_row(const Report& report, const Checkpoint& checkpoint) {
    std::vector<std::string> row{
        html_span_link(report, checkpoint.start_s, checkpoint.end_s,
                       (checkpoint.approximate ? "about " : "") + moment_words(report, checkpoint.start_s)),
        html_text(checkpoint.reason) + (checkpoint.finished ? "" : muted("unfinished")),
        checkpoint.knows_write ? format_ms(checkpoint.write_s * 1000) : "",
        checkpoint.shows_sync() ? format_ms(checkpoint.sync_s * 1000) : "",
        checkpoint.finished ? format_ms((checkpoint.end_s - checkpoint.start_s) * 1000) : "",
        checkpoint.bytes ? format_bytes(*checkpoint.bytes) : ""};
    if (report.metadata.traced) {
        row.insert(row.end(), {format_bytes(checkpoint.range_sync_bytes),
                               format_bytes(checkpoint.fsync_bytes), format_bytes(checkpoint.kernel_bytes),
                               format_ms(checkpoint.commit_stall_ms), format_ms(checkpoint.worst_commit_ms),
                               checkpoint.worst_latency_ms > checkpoint.worst_commit_ms
                                   ? format_ms(checkpoint.worst_latency_ms)
                                   : ""});
    }
    return row;
}

std::string checkpoints(const Report& report) {
    Rows rows;
    std::string why;
    for (const Checkpoint& checkpoint : worst_checkpoints(report, max_checkpoint_rows)) {
        rows.push_back(checkpoint_row(report, checkpoint));
        if (why.empty() && checkpoint.worst_commit_ms > 0)
            why = latency_gap_words(checkpoint.worst_commit_ms, checkpoint.worst_latency_ms);
    }
    const std::string cost = fmt::format(">Added {}", commit_cost_words(report.metadata));
    std::vector<std::string_view> headings{"Start",       "Reason", ">Write phase",
                                           ">Sync phase", ">Total", ">Buffers"};
    if (report.metadata.traced) {
        headings.insert(headings.end(),
                        {">Sent by sync_file_range", ">Sent by the final sync", ">Sent by the kernel", cost,
                         ">Longest log flush", ">Longest transaction"});
    }
    return html_section(heading_of("Checkpoints", rows.size(), report.checkpoints.size()),
                        html_table(headings, rows) + note(why));
}

std::string all_waiting(const Report& report) {
    if (report.waited_ms <= 0) return {};
    WaitingTable table = waiting_table(report);
    Rows rows;
    for (const Cells& cells : std::span(table.rows).subspan(1)) {
        const std::size_t at = rows.size();
        std::ranges::transform(cells, std::back_inserter(rows.emplace_back()), html_text);
        if (at < table.causes.size()) rows[at][0].insert(0, html_swatch(name_of(table.causes[at])));
    }
    Cells& names = table.rows[0];
    for (std::string& name : names) name = name.empty() ? "Cause" : ">Of " + name;
    return html_section(waiting_title, html_table({names.begin(), names.end()}, rows));
}

// A bar that own flushes and the causes share in proportion.
std::string cause_bar(const std::vector<Part>& parts) {
    std::map<std::string, double> ms;
    for (const Part& part : parts) ms[colour_of(part)] += part.ms;
    const double whole_ms = total_ms(parts);
    std::string html = "<div class=\"bar\">";
    for (const auto& [colour, part_ms] : ms) {
        if (part_ms > whole_ms / 500)
            html += fmt::format("<i style=\"flex:{:.1f};background:var(--{})\"></i>",
                                100 * part_ms / whole_ms, colour);
    }
    return html + "</div>";
}

std::string processes(const Report& report) {
    Rows rows;
    for (const ProcessWaiting& waiting : report.processes) {
        if (rows.size() == max_rows) break;
        if (waiting.blame.empty()) continue;
        const Part& largest = waiting.blame.front();
        rows.push_back(
            {html_text(process_words(*waiting.process) + cgroup_words(*waiting.process)),
             format_ms(waiting.waited_ms), cause_bar(waiting.blame),
             html_swatch(colour_of(largest)) + html_text(percent_words(largest.ms, waiting.waited_ms) + " " +
                                                         part_words(report.metadata, largest))});
    }
    return html_section(heading_of("Who waited", rows.size(), report.processes.size()),
                        html_table({"Process", ">Waited", "By cause", "Largest part"}, rows));
}

std::string calls(const Report& report) {
    Rows rows;
    for (const CallTotals& totals : report.calls) {
        const Histogram& latency = totals.latency;
        rows.push_back({html_text(name_of(totals.call)), count_cell(latency.count), count_cell(totals.failed),
                        format_ms(latency.quantile_ms(0.5)), format_ms(latency.quantile_ms(0.99)),
                        format_ms(latency.max_ms),
                        totals.waits.empty() ? "" : html_text(traits_of(totals.waits[0].kind).label)});
    }
    return html_section(
        "Calls",
        html_table({"Call", ">Count", ">Failed", ">Median", ">p99", ">Max", "Waited most for"}, rows) +
            note(latency_gap_words(report)));
}

std::string disks(const Report& report) {
    Rows rows;
    for (const DiskTotals& disk : report.disks) {
        rows.push_back({html_text(disk.name), format_bytes(disk.written_bytes), count_cell(disk.writes),
                        format_bytes(disk.read_bytes), count_cell(disk.reads), count_cell(disk.flushes),
                        count_cell(disk.fua_writes), count_cell(disk.discards), count_cell(disk.errors)});
    }
    return html_section("Disks", html_table({"Disk", ">Written", ">Writes", ">Read", ">Reads",
                                             ">Cache flushes", ">FUA writes", ">Discards", ">Errors"},
                                            rows));
}

std::string system(const Report& report) {
    const Metadata& metadata = report.metadata;
    Rows rows;
    const auto add = [&](const std::string& name, const std::string& value) {
        rows.push_back({html_text(name), "<code>" + html_text(value) + "</code>"});
    };
    for (const FileSystem& mount : metadata.file_systems) {
        add(mount.mount_point, fmt::format("{} on {}: {}", mount.type, mount.source, mount.options));
    }
    for (const Disk& disk : metadata.disks) {
        add(disk.name, fmt::format("{}{}scheduler {}, {}", disk.model, disk.model.empty() ? "" : ", ",
                                   disk.scheduler, disk.write_cache ? "write back" : "write through"));
    }
    for (const auto& [name, value] : settings_of(report)) add(name, value);
    std::string html;
    for (const std::string& limitation : metadata.limitations)
        html += "<p>" + html_text(limitation) + "</p>\n";
    if (!rows.empty()) {
        html += "<details><summary>Storage and settings</summary>" + html_table({"Name", "Value"}, rows) +
                "</details>\n";
    }
    return html_section("How it was measured", html);
}

}  // namespace

std::string html_tables(const Report& report) {
    return incidents(report) + log_notices(report) + hints(report) + checkpoints(report) +
           all_waiting(report) + processes(report) + calls(report) + disks(report) + system(report) +
           "<footer class=\"muted\">Made by wbtrace " + html_text(report.metadata.version) + "</footer>\n";
}

}  // namespace wbt
