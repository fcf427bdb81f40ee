#include "analysis/output/text_table.h"

#include "analysis/base/text.h"

namespace wbt {

std::vector<std::string> table_lines(std::vector<TextColumn> columns, const std::vector<Cells>& rows) {
    for (const Cells& row : rows) {
        for (std::size_t at = 0; at < row.size() && row.size() > 1; ++at)
            columns.at(at).width = std::max(columns.at(at).width, display_width(row[at]));
    }
    std::vector<std::string> lines;
    for (const Cells& row : rows) {
        std::string& line = lines.emplace_back(row.size() == 1 ? row[0] : "");
        for (std::size_t at = 0; at < row.size() && row.size() > 1; ++at) {
            const auto [width, left, gap] = columns[at];
            const std::string padding(width - display_width(row[at]), ' ');
            line += std::string(width > 0 ? gap : 0, ' ') + (left ? row[at] + padding : padding + row[at]);
        }
    }
    return lines;
}

std::string table_text(const std::vector<std::string>& lines) {
    std::string text;
    for (const std::string& line : lines) text += line.substr(0, line.find_last_not_of(' ') + 1) + '\n';
    return text;
}

}  // namespace wbt
