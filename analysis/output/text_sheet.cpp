#include "analysis/output/text_sheet.h"

#include <fmt/core.h>

namespace wbt {

void TextSheet::line(std::string_view lead, std::string_view words) {
    text_ += wrap(lead, printable(words), style_.width);
}

void TextSheet::bold(std::string_view words, std::string_view colour) {
    std::string wrapped = wrap("", printable(words), style_.width);
    wrapped.pop_back();
    text_ += style_.colour ? fmt::format("\x1b[1{}{}m{}\x1b[0m\n", colour.empty() ? "" : ";", colour, wrapped)
                           : wrapped + "\n";
}

void TextSheet::heading(std::string_view title) {
    text_ += "\n";
    bold(title);
}

void TextSheet::list(std::string_view title, const std::vector<std::string>& items) {
    if (!items.empty()) heading(title);
    for (const std::string& item : items) line("  - ", item);
}

void TextSheet::lines(const Lines& lines) {
    std::string_view above;
    for (const Line& each : lines) {
        const bool is_advice = each.label == "try";
        const bool repeats_label = std::exchange(above, each.label) == each.label && !is_advice;
        const std::string label = fmt::format("  {:<12}", repeats_label ? "" : each.label);
        const std::string share = each.part ? fmt::format("{:>4} ", each.share) : "";
        const std::string indent(label.size() + share.size(), ' ');
        const std::size_t start = text_.size();
        line(label + share, each.words);
        if (each.part)
            text_.replace(start + label.size(), share.size(),
                          in_colour(share, each.part->origin->cause, style_));
        // It is not wrapped, so that it can be pasted.
        if (!each.paste.empty() && told_.insert(each.paste).second)
            text_ += indent + "  " + printable(each.paste) + "\n";
        for (const std::string& note : each.notes) {
            if (told_.insert((is_advice ? each.paste : each.words) + note).second) line(indent, note);
        }
    }
}

}  // namespace wbt
