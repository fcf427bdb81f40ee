// The words, figures and pictures that the text, Markdown and HTML forms of a comparison share.
#pragma once

#include <string>
#include <vector>

#include <string_view>
#include "analysis/base/units.h"
#include "analysis/compare/comparison.h"

namespace wbt::compare {

// "Worse: throughput -19.0%, latency p99 +240%."
std::string headline(const Comparison& comparison);

// What follows it: the runs, what moved, how many more runs it would take.
std::vector<std::string> summary_paragraphs(const Comparison& comparison);

// How to read the table.
std::string method_note(const Comparison& comparison);

// "a, b", or "(not set)".
std::string values_text(const std::vector<std::string>& values);

// A line of the table: a group's heading when `metric` is null.
struct Row {
    const Metric* metric = nullptr;
    std::string label, before, after, change, interval, verdict;
};
std::vector<Row> rows_of(const Comparison& comparison);

// The pictures are SVG with both sides overlaid, and empty when a side has nothing to draw.
// Each side's runs pooled with equal weight, on a logarithmic axis.
std::string density_chart(const Comparison& comparison, Distribution Run::*distribution,
                          std::string_view across, std::string_view up);

// Latency by percentile, a line for each run.
std::string percentile_chart(const Comparison& comparison);

// A dot for each run, small enough for a table's cell.
std::string run_dots(const Samples& samples);

}  // namespace wbt::compare
