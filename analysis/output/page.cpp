#include "analysis/output/page.h"

#include <fmt/core.h>

#include "analysis/base/text.h"

namespace wbt {

namespace assets {
extern const std::string_view chart_library, chart_licence, page_style;
}

namespace {

constexpr std::string_view shell = R"(<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy"
      content="default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; img-src data:">
<meta name="viewport" content="width=device-width, initial-scale=1">
<link rel="icon" href="data:,">
<title>{}</title>
<style>
{}{}</style>
</head>
<body>
<main>
{}</main>
{}</body>
</html>
)";

// In JSON a '<' can only be inside a string, where the escape means the same and ends no element.
std::string inert_json(std::string_view json) {
    std::string inert;
    for (const char letter : json) {
        if (letter == '<') {
            inert += "\\u003c";
        } else {
            inert += letter;
        }
    }
    return inert;
}

std::string scripts(const Page& page) {
    if (page.script.empty()) return {};
    return fmt::format(
        "<script type=\"application/json\" id=\"data\">{}</script>\n"
        "<script type=\"text/plain\" id=\"dygraphs-licence\">\n{}</script>\n"
        "<script>\n{}</script>\n<script>\n{}</script>\n",
        inert_json(page.data), assets::chart_licence, assets::chart_library, page.script);
}

}  // namespace

std::string render_page(const Page& page) {
    return fmt::format(shell, html_text(page.title), assets::page_style, page.style, page.body,
                       scripts(page));
}

std::string html_text(std::string_view text) {
    constexpr std::string_view markup = "<>&\"'";
    std::string escaped;
    for (const char letter : printable(text)) {
        if (markup.find(letter) == std::string_view::npos) {
            escaped += letter;
        } else {
            escaped += fmt::format("&#{};", static_cast<int>(letter));
        }
    }
    return escaped;
}

std::string html_table(const std::vector<std::string_view>& headings,
                       const std::vector<std::vector<std::string>>& rows) {
    if (rows.empty()) return {};
    const auto alignment = [&](std::size_t column) {
        return headings.at(column).starts_with('>') ? " class=\"number\"" : "";
    };
    const auto title = [&](std::size_t column) {
        return html_text(headings[column].substr(headings[column].starts_with('>') ? 1 : 0));
    };
    std::vector<std::size_t> filled;
    for (std::size_t column = 0; column < headings.size(); ++column) {
        if (std::ranges::any_of(rows, [&](const auto& row) { return !row.at(column).empty(); }))
            filled.push_back(column);
    }
    // The keyboard can scroll what it can reach.
    std::string html = "<div class=\"scroll\" tabindex=\"0\"><table>\n<thead><tr>";
    for (const std::size_t column : filled)
        html += fmt::format("<th{}>{}</th>", alignment(column), title(column));
    html += "</tr></thead>\n<tbody>\n";
    for (const auto& row : rows) {
        html += "<tr>";
        for (const std::size_t column : filled)
            html +=
                fmt::format("<td{} data-label=\"{}\">{}</td>", alignment(column), title(column), row[column]);
        html += "</tr>\n";
    }
    return html + "</tbody></table></div>\n";
}

std::string html_section(std::string_view heading, std::string_view html) {
    if (html.empty()) return {};
    return fmt::format("<section class=\"card\">\n<h2>{}</h2>\n{}</section>\n", html_text(heading), html);
}

}  // namespace wbt
