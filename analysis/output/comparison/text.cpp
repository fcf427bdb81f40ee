#include <fmt/core.h>

#include <algorithm>

#include "analysis/base/text.h"
#include "analysis/output/comparison/formats.h"
#include "analysis/output/comparison/pieces.h"
#include "analysis/output/text_table.h"

namespace wbt::compare {
namespace {

constexpr std::size_t columns = 72;

// wrap() keeps words whole, and a path or a list of mount options can be longer than a line.
std::string paragraph(std::string_view lead, std::string_view text) {
    const std::size_t room = columns - display_width(lead);
    std::string breakable;
    std::size_t word = 0;
    for (const char byte : printable(text)) {
        const bool starts_character = (static_cast<unsigned char>(byte) & 0xc0) != 0x80;
        word = byte == ' ' ? 0 : word + (starts_character ? 1 : 0);
        if (word > room) {
            breakable += ' ';
            word = 1;
        }
        breakable += byte;
    }
    return wrap(lead, breakable, columns);
}

std::string table(std::vector<Row> rows) {
    const bool has_intervals =
        std::ranges::any_of(rows, [](const Row& row) { return !row.interval.empty(); });
    rows.insert(rows.begin(),
                {nullptr, "", "before", "after", "change", has_intervals ? "interval" : "", "verdict"});
    std::vector<Cells> figures;
    for (const Row& row : rows)
        figures.push_back({row.before, row.after, row.change, row.interval, row.verdict});
    const std::vector<std::string> cells = table_lines({{}, {}, {}, {}, {.left = true}}, figures);
    const std::size_t room = std::min<std::size_t>(columns - std::min(columns, cells[0].size()), 26);
    std::string text;
    for (std::size_t i = 0; i < rows.size(); ++i) {
        const Row& row = rows[i];
        if (row.verdict.empty()) {
            text += "\n" + paragraph("", row.label);
            continue;
        }
        const std::string indent = row.metric != nullptr && !row.metric->group.empty() ? " " : "";
        std::string label = indent + printable(row.label);
        if (display_width(label) > room) {
            text += paragraph(indent, row.label);
            label.clear();
        }
        text += table_text({label + std::string(room - display_width(label), ' ') + cells[i]});
    }
    return text;
}

std::string difference_text(const Difference& difference) {
    const std::string before = values_text(difference.before), after = values_text(difference.after);
    const std::string line = printable(fmt::format(" {}: {} -> {}", difference.name, before, after));
    if (display_width(line) <= columns) return line + "\n";
    return paragraph(" ", difference.name + ":") + paragraph("   before ", before) +
           paragraph("   after  ", after);
}

}  // namespace

std::string comparison_text(const Comparison& comparison) {
    std::string text = paragraph("", headline(comparison));
    for (const std::string& words : summary_paragraphs(comparison)) text += "\n" + paragraph("", words);
    text += "\n" + table(rows_of(comparison));
    text += "\n" + paragraph("", method_note(comparison));
    if (!comparison.differences.empty()) text += "\nWhat differs between the sides\n";
    for (const Difference& difference : comparison.differences) text += difference_text(difference);
    if (!comparison.warnings.empty()) text += "\n";
    for (const std::string& warning : comparison.warnings) text += paragraph("Warning: ", warning);
    return text;
}

}  // namespace wbt::compare
