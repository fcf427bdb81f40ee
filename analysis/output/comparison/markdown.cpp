#include <fmt/core.h>

#include "analysis/base/text.h"
#include "analysis/output/comparison/formats.h"
#include "analysis/output/comparison/pieces.h"

namespace wbt::compare {
namespace {

std::string escaped(std::string_view untrusted) {
    constexpr std::string_view markup = "\\`*_[]<>|&~#!$@";
    std::string text;
    for (const char letter : printable(untrusted)) {
        if (markup.find(letter) != std::string_view::npos) text += '\\';
        text += letter;
    }
    return text;
}

std::string metric_row(const Row& row) {
    if (row.metric == nullptr) return fmt::format("| **{}** | | | | | |\n", escaped(row.label));
    const char* stress = row.metric->judgement.moved() ? "**" : "";
    return fmt::format("| {} | {} | {} | {} | {} | {}{}{} |\n", escaped(row.label), row.before, row.after,
                       row.change, row.interval, stress, row.verdict, stress);
}

}  // namespace

std::string comparison_markdown(const Comparison& comparison) {
    std::string text = "**" + escaped(headline(comparison)) + "**\n";
    for (const std::string& words : summary_paragraphs(comparison)) text += "\n" + escaped(words) + "\n";
    text += "\n| Metric | Before | After | Change | Interval | Verdict |\n|---|--:|--:|--:|--:|---|\n";
    for (const Row& row : rows_of(comparison)) text += metric_row(row);
    text += "\n" + escaped(method_note(comparison)) + "\n";
    if (!comparison.differences.empty()) text += "\n| What differs | Before | After |\n|---|---|---|\n";
    for (const Difference& difference : comparison.differences) {
        text += fmt::format("| {} | {} | {} |\n", escaped(difference.name),
                            escaped(values_text(difference.before)), escaped(values_text(difference.after)));
    }
    for (const std::string& warning : comparison.warnings) text += "\n> Warning: " + escaped(warning) + "\n";
    return text;
}

}  // namespace wbt::compare
