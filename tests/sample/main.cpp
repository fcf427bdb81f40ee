// wbtrace-sample FORMAT SECONDS NAME [untraced] [no-load] [busy]: exports an invented report.
#include <iostream>
#include <set>

#include "analysis/output/formats.h"
#include "tests/sample/sample_report.h"

int main(int count, char** arguments) {
    if (count < 4) return 2;
    const std::string format = arguments[1];
    const std::set<std::string> traits(arguments + 4, arguments + count);
    const wbt::Report report = wbt::sample_report({.seconds = std::stoi(arguments[2]),
                                                   .name = arguments[3],
                                                   .traced = !traits.contains("untraced"),
                                                   .has_load = !traits.contains("no-load"),
                                                   .busy = traits.contains("busy")});
    const auto render = format == "html"  ? wbt::render_html
                        : format == "csv" ? wbt::render_csv
                                          : wbt::render_perfetto;
    std::cout << render(report);
}
