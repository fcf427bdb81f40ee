// Text for a terminal or a mail. Every name in it has been made printable.
#pragma once

#include <string>
#include <vector>

#include "analysis/report/report.h"

namespace wbt {

struct TextStyle {
    std::size_t width = 100;
    bool colour = false;
};

std::string render_text(const Report& report, const TextStyle& style);

// pgbench's fields first when the interval has a load, and the blame of a spike last. No newline.
std::string progress_line(const Interval& interval, const TextStyle& style);

// The file systems, their mount options and their disks.
std::vector<std::string> storage_lines(const Metadata& metadata);

}  // namespace wbt
