// The words and figures that the text, Markdown and HTML forms of a comparison share.
#pragma once

#include <string>
#include <vector>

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

}  // namespace wbt::compare
