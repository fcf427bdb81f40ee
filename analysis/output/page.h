// The shell of every HTML page: one file that loads nothing, in light and dark.
// assets/page.css lists the classes that a body can use.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace wbt {

struct Page {
    std::string title;        // plain text
    std::string body;         // HTML, in which every name has been through html_text
    std::string_view style;   // added to assets/page.css
    std::string_view script;  // runs after the body; a page with one also gets `Dygraph`
    std::string data;         // JSON; the script reads the text of the element with the id "data"
};

std::string render_page(const Page& page);

// Untrusted text as the content of an element or of a quoted attribute.
std::string html_text(std::string_view text);

// A heading that starts with '>' marks a column of numbers, which is aligned right. Cells are HTML.
// An empty column is left out. On a narrow screen each row becomes a list of labelled cells.
std::string html_table(const std::vector<std::string_view>& headings,
                       const std::vector<std::vector<std::string>>& rows);

// A card with a heading; nothing when `html` is empty.
std::string html_section(std::string_view heading, std::string_view html);

}  // namespace wbt
