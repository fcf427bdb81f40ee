#pragma once

#include <string>
#include <vector>

namespace wbt {

struct TextColumn {
    std::size_t width = 0;  // the least; it grows to its widest cell
    bool left = false;      // numbers are aligned right
    std::size_t gap = 1;    // before it, unless it is empty throughout
};
using Cells = std::vector<std::string>;

// One line for each row, all equally wide. A row of one cell is a heading, and stays as it is.
std::vector<std::string> table_lines(std::vector<TextColumn> columns, const std::vector<Cells>& rows);

// Joins lines, without the blanks at their ends.
std::string table_text(const std::vector<std::string>& lines);

}  // namespace wbt
