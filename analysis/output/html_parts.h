// The pieces of the report's page.
#pragma once

#include "analysis/output/story.h"

namespace wbt {

constexpr std::size_t most_incidents_on_a_page = 500;

// The name of its colour in the style sheet.
std::string colour_of(const Part& part);

// That colour as a small square.
std::string html_swatch(std::string_view colour);

// A link that selects the span in the timeline, where there is one.
std::string html_span_link(const Report& report, double from_s, double to_s, std::string_view text);

// The answer: the verdict, the incidents' stories, and what was not seen.
std::string html_summary(const Report& report);

// What to look up afterwards.
std::string html_tables(const Report& report);

using Column = std::span<const Interval>;

// At most `limit` columns that cover the intervals in order, so that a long run gives a small page. Where
// intervals share columns, those around the first episodes keep their own, for up to a quarter of the limit.
std::vector<Column> columns_of(std::span<const Interval> intervals, std::span<const Episode> episodes,
                               std::size_t limit);

// What the page's script draws, as JSON; assets/data.d.ts gives its shape.
std::string timeline_data(const Report& report);

// Adds what the card beside the timeline shows. `incidents` come worst first.
void add_card_data(Json& data, const Report& report, const std::vector<Column>& columns,
                   const std::vector<const Incident*>& incidents);

// Three significant digits, or a whole number.
Json compact(std::optional<double> value);
inline double to_the_ms(double seconds) {
    return rounded(seconds, 1000);
}

}  // namespace wbt
