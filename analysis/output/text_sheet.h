// The text of a report as it is being written.
#pragma once

#include <set>

#include "analysis/output/story.h"

namespace wbt {

class TextSheet {
  public:
    explicit TextSheet(const TextStyle& style) : style_(style) {}

    const TextStyle& style() const { return style_; }
    std::string take() { return std::move(text_); }

    void add(std::string_view printable_text) { text_ += printable_text; }
    void line(std::string_view lead, std::string_view words);
    // `colour` is a terminal's code for it.
    void bold(std::string_view words, std::string_view colour = "");
    void heading(std::string_view title);
    // Nothing when there are no items.
    void list(std::string_view title, const std::vector<std::string>& items);
    // What there is to paste or to note under a line is given only the first time.
    void lines(const Lines& lines);

  private:
    TextStyle style_;
    std::string text_;
    std::set<std::string> told_;
};

void write_details(const Report& report, const std::vector<Story>& stories, TextSheet& sheet);

}  // namespace wbt
