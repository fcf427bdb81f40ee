#include <fmt/core.h>

#include <algorithm>

#include "analysis/output/html_parts.h"
#include "analysis/output/page.h"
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

std::string heading_of(std::string_view things, std::size_t shown, std::size_t all) {
    return shown == all ? std::string(things) : fmt::format("{}: the worst {} of {}", things, shown, all);
}

std::string spikes(const Report& report, std::span<const Episode> episodes) {
    Rows rows;
    for (const Episode& episode : episodes.first(std::min(episodes.size(), max_rows))) {
        const Interval& worst = report.intervals[episode.worst];
        std::string culprit = html_text(culprit_words(report, worst));
        if (worst.culprit) {
            culprit = html_swatch(worst.culprit->origin->cause) +
                      html_text(percent_words(worst.culprit_alone_share, 1)) + " " + culprit +
                      muted(source_words(report.metadata, *worst.culprit));
        }
        rows.push_back({fmt::format("<a href=\"#timeline\" data-spike=\"{}\">{}</a>", rows.size(),
                                    time_words(report, episode)),
                        format_ms(episode.worst_ms), worst.tps() ? count_words(*worst.tps()) : "", culprit,
                        html_text(phase_words(report, worst))});
    }
    return html_section(heading_of("Spikes", rows.size(), report.episodes.size()),
                        html_table({"At", ">Latency", report.load ? ">tps" : "", "Because of",
                                    report.checkpoints.empty() ? "" : "During"},
                                   rows));
}

std::vector<std::string> checkpoint_row(const Checkpoint& checkpoint, bool traced) {
    std::vector<std::string> row{
        fmt::format("<a href=\"#timeline\" data-from=\"{0:.3f}\" data-to=\"{1:.3f}\">{2}{0:.1f} s</a>",
                    checkpoint.start_s, checkpoint.end_s, checkpoint.approximate ? "about " : ""),
        html_text(checkpoint.reason) + (checkpoint.finished ? "" : muted("unfinished")),
        checkpoint.knows_write ? format_ms(checkpoint.write_s * 1000) : "",
        checkpoint.knows_sync ? format_ms(checkpoint.sync_s * 1000) : "",
        checkpoint.finished ? format_ms((checkpoint.end_s - checkpoint.start_s) * 1000) : "",
        checkpoint.bytes ? format_bytes(*checkpoint.bytes) : ""};
    if (traced) {
        row.insert(row.end(), {format_bytes(checkpoint.range_sync_bytes),
                               format_bytes(checkpoint.fsync_bytes), format_bytes(checkpoint.kernel_bytes),
                               format_ms(checkpoint.commit_stall_ms), format_ms(checkpoint.worst_commit_ms)});
    }
    return row;
}

std::string checkpoints(const Report& report) {
    Rows rows;
    for (const Checkpoint& checkpoint : worst_checkpoints(report, max_checkpoint_rows))
        rows.push_back(checkpoint_row(checkpoint, report.metadata.traced));
    const std::string cost = fmt::format(">Added {}", commit_cost_words(report.metadata));
    std::vector<std::string_view> headings{"Start",       "Reason", ">Write phase",
                                           ">Sync phase", ">Total", ">Buffers"};
    if (report.metadata.traced) {
        headings.insert(headings.end(), {">Sent by sync_file_range", ">Sent by the final sync",
                                         ">Sent by the kernel", cost, ">Longest commit"});
    }
    return html_section(heading_of("Checkpoints", rows.size(), report.checkpoints.size()),
                        html_table(headings, rows));
}

std::string processes(const Report& report) {
    Rows rows;
    for (const ProcessWaiting& waiting : report.processes) {
        if (rows.size() == max_rows) break;
        if (waiting.blame.empty()) continue;
        const Part& largest = waiting.blame.front();
        rows.push_back(
            {html_text(process_words(*waiting.process) + cgroup_words(*waiting.process)),
             format_ms(waiting.waited_ms), html_cause_bar(sum_by_cause(waiting.blame)),
             html_text(percent_words(largest.ms, waiting.waited_ms) + " " + cause_words(*largest.origin)) +
                 muted(source_words(report.metadata, largest))});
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
        html_table({"Call", ">Count", ">Failed", ">Median", ">p99", ">Max", "Waited most for"}, rows));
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

std::string html_tables(const Report& report, std::span<const Episode> episodes) {
    return spikes(report, episodes) + checkpoints(report) + processes(report) + calls(report) +
           disks(report) + system(report) + "<footer class=\"muted\">Made by wbtrace " +
           html_text(report.metadata.version) + "</footer>\n";
}

}  // namespace wbt
