// A report in each of its forms. Names stay text in all of them.
#pragma once

#include <functional>

#include "analysis/base/json.h"
#include "analysis/report/report.h"

namespace wbt {

WBT_NAMED_ENUM(Format, text, json, csv, html, perfetto)

// How much follows the answer. Unless asked, a healthy run gets no more, and nor does a trace in a terminal,
// where the end of a text is what stays in view.
enum class Depth : std::uint8_t { usual, summary, details };

struct TextStyle {
    std::size_t width = 100;
    bool colour = false;
    bool is_terminal = false;
    Depth depth = Depth::usual;
};

// In pieces: a day's intervals take hundreds of megabytes as one Json value.
using Output = std::function<Result<void>(std::string_view)>;

std::string render_text(const Report& report, const TextStyle& style);
Result<void> write_json(const Report& report, const Output& write, Depth depth = Depth::usual);
std::string render_csv(const Report& report);          // a row for each interval
std::string render_summary_csv(const Report& report);  // a row for each incident
std::string render_html(const Report& report);         // one file that works offline
std::string render_perfetto(const Report& report);     // protobuf; its clock starts at second 0 of the run

inline Result<void> write_report(const Report& report, Format format, const TextStyle& style,
                                 const Output& write) {
    if (format == Format::json) return write_json(report, write, style.depth);
    if (format == Format::csv)
        return write(style.depth == Depth::summary ? render_summary_csv(report) : render_csv(report));
    if (format == Format::html) return write(render_html(report));
    return write(format == Format::perfetto ? render_perfetto(report) : render_text(report, style));
}

// pgbench's fields first when the interval has a load, and the blame of a spike last. No newline.
std::string progress_line(const Interval& interval, const TextStyle& style);

// The file systems, their mount options and their disks.
std::vector<std::string> storage_lines(const Metadata& metadata);
Json file_systems_json(const Metadata& metadata);
Json disk_json(const Disk& disk);

}  // namespace wbt
